package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const (
	policyFile = pki + "/audit.yaml"
	policyFlag = "--apiserver-extra-args=audit-policy-file=" + policyFile

	oldPolicy    = "rules: [the old one]\n"
	newPolicy    = "rules: [the new one]\n"
	brokenPolicy = "rules: [" + nodetest.Fatal + "]\n"
)

func withFile(path, text string, call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.Files = map[string][]byte{path: []byte(text)}
		defer func() { s.node.Files = nil }()
		return call(s)
	}
}

func forcingRestart(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.ForceRestart = true
		defer func() { s.node.ForceRestart = false }()
		return call(s)
	}
}

func loadAudited(t *testing.T) *subject {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.changes(withFile(policyFile, oldPolicy, configWith(policyFlag)))
	s.Time = s.Time.Add(time.Hour)
	return s
}

func TestTheNextStepBringsTheOtherNodesAlong(t *testing.T) {
	s := loadAudited(t)
	assertWarns(t, s.changes(withFile(policyFile, newPolicy, configWith())).NextSteps, "each other control plane that still lacks it, one at a time, run `kubeadm-shim ensure config --file '"+policyFile+"=SOURCE'`")
	assertWarns(t, s.changes(configWith("--apiserver-cert-extra-sans=a.example")).NextSteps, "each other control plane, one at a time, run `kubeadm-shim ensure config`")
	assertWarns(t, s.changes(configOf(kubeletDoc+"maxPods: 7")).NextSteps, "each other node, one at a time, run `kubeadm-shim ensure config`")
	assert.Empty(t, s.holds(configWith()).NextSteps)
}

// loaded returns what status says of a file: "true", "false" or "null".
func (s *subject) loaded(path string) string {
	s.t.Helper()
	for _, file := range s.status().Files {
		if file.Path == path {
			text, _ := json.Marshal(file.Loaded)
			return string(text)
		}
	}
	return "not listed"
}

// waysToEdit are the two ways to give the policy a text.
var waysToEdit = map[string]func(s *subject, text string) goalCall{
	"by --file": func(_ *subject, text string) goalCall { return withFile(policyFile, text, configWith()) },
	"in place": func(s *subject, text string) goalCall {
		s.Put(policyFile, text)
		return configWith()
	},
}

func TestNamedFileIsBroughtIntoEffect(t *testing.T) {
	for name, edit := range waysToEdit {
		t.Run(name, func(t *testing.T) {
			s := loadAudited(t)
			call := edit(s, newPolicy)
			outcome := s.changes(call)
			assert.Equal(t, []string{trialAction, "reconfigure kube-apiserver"}, outcome.Actions[1:])
			assert.Equal(t, policyFile, outcome.Config.Changes[0].Setting)
			assert.Equal(t, "true", s.loaded(policyFile))
			assert.Equal(t, newPolicy, s.Files[policyFile].Text)
			s.holds(call)

			shown := fmt.Sprintf("%+v %+v %+v %v", outcome, outcome.Config, s.status(), s.Objects)
			assert.NotContains(t, shown, "the new one")
			for _, file := range s.filesWith("the new one") {
				assert.Regexp(t, "^("+policyFile+"|"+facts.KeptDir+"|/var/backups)", file)
			}
		})
	}
}

func TestBrokenNamedFileIsUndone(t *testing.T) {
	for name, edit := range waysToEdit {
		t.Run(name, func(t *testing.T) {
			s := loadAudited(t)
			outcome, err := edit(s, brokenPolicy)(s)
			requireCode(t, err, ErrRolledBack)
			assert.Empty(t, outcome.NextSteps, "the other nodes are not to follow")
			assert.Equal(t, oldPolicy, s.Files[policyFile].Text)
			assert.Equal(t, "true", s.loaded(policyFile))
			assert.Empty(t, s.status().Fault)
			if name == "in place" {
				assert.Equal(t, brokenPolicy, s.Files[outcome.Backup+"/pki/audit.yaml"].Text)
				assertWarns(t, outcome.Warnings, "the edit is in "+outcome.Backup)
			}
			s.holds(configWith())
		})
	}
}

func TestCutOffChangeOfANamedFileEndsWell(t *testing.T) {
	for name, edit := range waysToEdit {
		for text, inTheEnd := range map[string]string{newPolicy: newPolicy, brokenPolicy: oldPolicy} {
			t.Run(name+" "+text, func(t *testing.T) {
				t.Parallel()
				s := loadAudited(t)
				call := edit(s, text)
				start := s.Recording
				for effects := 0; ; effects++ {
					s.Recording = start.Clone()
					s.Effects = nil
					if !s.CutOff(effects, func() { _, _ = call(s) }) {
						return
					}
					if effects > 0 && strings.Contains(s.Effects[effects-1], "unfinished") { // Such cuts are all alike.
						continue
					}
					message := fmt.Sprintf("cut off after %q", s.Effects[max(0, effects-3):])
					s.Time = s.Time.Add(time.Second)
					if _, err := call(s); text == newPolicy || err != nil {
						require.Equal(t, text == brokenPolicy, errors.Is(err, ErrRolledBack), "%s: %v", message, err)
					}
					require.Equal(t, inTheEnd, s.Files[policyFile].Text, message)
					require.Equal(t, "true", s.loaded(policyFile), message)
					require.Empty(t, s.status().Fault, message)
				}
			})
		}
	}
}

func TestFailedEditWithNoWayBackSaysSo(t *testing.T) {
	s := loadAudited(t)
	s.Delete(facts.KeptDir)
	s.Put(policyFile, brokenPolicy)
	_, err := forcingRestart(configWith())(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, "No earlier files")
}

func TestOnlyAnotherContentIsAnEdit(t *testing.T) {
	s := loadAudited(t)
	written := s.Files[policyFile].ModTime
	s.Put(policyFile, oldPolicy)
	s.holds(configWith())

	t.Log("a copy that keeps its time is seen by its content")
	s.Files[policyFile] = nodetest.File{Text: newPolicy, ModTime: written, Changed: s.Time}
	assert.Equal(t, "false", s.loaded(policyFile))

	t.Log("without a kept content, it cannot be told from a chmod")
	s.Delete(facts.KeptDir)
	assert.Equal(t, "null", s.loaded(policyFile))
	assert.Contains(t, s.holds(configWith()).Comment, "not in effect: "+policyFile)
	s.changes(forcingRestart(configWith()))
}

func TestNewFileGoesWithItsFailedChange(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.Contains(t, s.refuses(configWith(policyFlag), ErrUnhealthy).Message, policyFile)
	s.isRolledBack(withFile(policyFile, brokenPolicy, configWith(policyFlag)))
	assert.NotContains(t, s.Files, policyFile)
}

func TestFileThatNothingReadsIsRefused(t *testing.T) {
	s := loadAudited(t)
	assert.Contains(t, s.refuses(withFile("/etc/other.yaml", newPolicy, configWith()), kubeadmwrap.ErrUsage).Hint, policyFile)
	for path, text := range map[string]string{pki + "/ca.crt": newPolicy, "audit.yaml": newPolicy, pki + "/../pki/audit.yaml": newPolicy, policyFile: ""} {
		s.refuses(withFile(path, text, configWith()), kubeadmwrap.ErrUsage)
	}
}

func TestAPIServerThatDiedOfAnEditIsBroughtBack(t *testing.T) {
	for _, c := range []struct {
		call goalCall
		err  error
		text string
	}{{configWith(), ErrRolledBack, oldPolicy}, {withFile(policyFile, newPolicy, configWith("--scheduler-extra-args=v=2")), nil, newPolicy}} {
		s := loadAudited(t)
		s.Put(policyFile, brokenPolicy)
		s.Signal(s.Processes(facts.APIServer)[0], 0)
		assertWarns(t, s.status().Warnings, "the earlier content is in "+facts.KeptDir)
		_, err := c.call(s)
		require.ErrorIs(t, err, c.err)
		assert.Equal(t, c.text, s.Files[policyFile].Text)
		assert.Equal(t, c.err == nil, strings.Contains(s.manifest(facts.Scheduler), "--v=2"))
		assert.Empty(t, s.status().Fault)
	}
}

func TestNoOtherGoalIsTheFirstToTryAnEdit(t *testing.T) {
	s := loadAudited(t)
	s.Put(policyFile, newPolicy)
	assert.Contains(t, s.refuses(renewAll, ErrDrift).Hint, "ensure config")
	s.refuses(upgradeWith(), ErrDrift)
	assert.Contains(t, s.changes(snapshotWith(SnapshotOptions{})).Snapshot.Flaw, policyFile)
	s.Expire(pki+"/apiserver.crt", -time.Hour)
	s.changes(renewDue)
}

func TestGivenEncryptionFileHasToReadTheData(t *testing.T) {
	s := loadEncrypted(t, nodetest.Single)
	s.refuses(withFile(keyFile, keysFor("secrets", "new1"), configWith()), ErrImmutable)
	s.changes(withFile(keyFile, keysFor("secrets", "key1", "new1"), configWith()))
}

func TestFileThatIsReadAgainNeedsNoRestartOnceItIsSeenLoaded(t *testing.T) {
	const config = pki + "/authn.yaml"
	s := load(t, nodetest.Newest, nodetest.Single)
	s.changes(withFile(config, "jwt: []", configWith("--apiserver-extra-args=authentication-config="+config)))
	s.Time = s.Time.Add(time.Hour)
	s.Put(config, "jwt: [an issuer]")
	assert.Equal(t, "null", s.loaded(config))
	for text, isLoaded := range map[string]bool{"jwt: []": false, "jwt: [an issuer]": true} {
		s.AddObject("/metrics", `apiserver_authentication_config_controller_last_config_info{hash="sha256:`+journal.Digest(text)+`"} 1`)
		assert.Equal(t, fmt.Sprint(isLoaded), s.loaded(config))
		tested, err := s.test(configWith())
		require.NoError(t, err)
		assert.Equal(t, isLoaded, !tested.Changed)
	}
}

func TestFilesOfTheInheritedCluster(t *testing.T) {
	const sni, dropIn = "/etc/kubernetes/site/sni.crt", "/etc/kubelet.conf.d/10-site.conf"
	s := load(t, nodetest.Newest, nodetest.Inherited)
	var files []string
	for _, file := range s.status().Files {
		files = append(files, fmt.Sprint(file.Component, " ", file.Flag, " ", file.Path, " ", *file.Loaded))
	}
	assert.ElementsMatch(t, []string{
		"kubelet  " + dropIn + " true",
		"kube-apiserver encryption-provider-config /etc/kubernetes/site/encryption.yaml true",
		"kube-apiserver audit-policy-file /etc/audit-policy.yaml true",
		"kube-apiserver tls-sni-cert-key " + sni + " true",
		"kube-apiserver tls-sni-cert-key /etc/kubernetes/site/sni.key true",
	}, files)
	s.holds(configWith())
	s.Time = s.Time.Add(time.Hour)

	s.Put(sni, s.Reissued(sni))
	assert.Equal(t, "false", s.loaded(sni))
	s.Served["127.0.0.1:6443 sni.example"] = s.Files[sni].Text
	s.holds(configWith())

	s.Put(dropIn, s.Files[dropIn].Text+"maxPods: 42\n")
	outcome := s.changes(configWith())
	assert.Equal(t, []string{"reconfigure kubelet"}, outcome.Actions[1:])
	assert.Contains(t, s.Files, outcome.Backup+"/etc/audit-policy.yaml")
	s.changes(withFile("/etc/kubelet.conf.d/20-new.conf", "maxPods: 43", configWith()))

	assertWarns(t, s.changes(renewAll).NextSteps, "the static pod kube-vip keeps the earlier admin.conf")
}

func TestFileThatAnotherNamesCountsToo(t *testing.T) {
	const admission, plugin, kubeconfig = pki + "/admission.yaml", pki + "/plugin.yaml", pki + "/webhook.conf"
	s := load(t, release, nodetest.Single)
	s.Put(admission, "plugins: [{name: ImagePolicyWebhook, path: plugin.yaml}, {name: Unused, path: /etc/kubernetes/pki/gone.yaml}]")
	s.Put(plugin, "imagePolicy: {kubeConfigFile: "+kubeconfig+"}")
	s.Put(kubeconfig, "users: [{user: {tokenFile: admission.yaml}}]")
	s.changes(configWith("--apiserver-extra-args=admission-control-config-file=" + admission))
	s.Time = s.Time.Add(time.Hour)
	s.Put(kubeconfig, "users: []")
	assert.Equal(t, kubeconfig, s.changes(configWith()).Config.Changes[0].Setting)
	s.Delete(plugin)
	assert.Contains(t, s.status().Fault, plugin)
}

func TestKeptContentGoesWithItsFlag(t *testing.T) {
	s := loadAudited(t)
	s.changes(configWith("--apiserver-extra-args="))
	kept, _ := s.List(facts.KeptDir)
	assert.Empty(t, kept)
}
