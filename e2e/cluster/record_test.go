//go:build cluster

package cluster

import (
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// TestRecordStoredJournals records the journals that a released shim writes only on a cluster.
func TestRecordStoredJournals(t *testing.T) {
	for _, commit := range shimtest.ReleasedCommits(t) {
		t.Run(commit, func(t *testing.T) {
			stored := shimtest.StoredBy(commit)
			stored.SkipUnlessDue(t, "journal-init-finished.json", "journal-join-halfway.json", "journal-join-finished.json", "journal-upgrade-halfway.json")
			recordJournals(newLab(t, "1.33.4"), shimtest.Released(t, commit), stored)
		})
	}
}

func recordJournals(l *lab, binary string, stored shimtest.Stored) {
	cp, worker := l.bare("cp1"), l.bare("worker")
	for _, h := range []host{cp, worker} {
		h.sh("install " + binary + " /usr/local/bin/kubeadm-shim").OK()
	}

	const patchFile, patch = "/etc/patches/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}\n"
	cp.write(patchFile, patch)
	initArgs := l.initArgs() + " --patches /etc/patches --skip-phases addon/kube-proxy --token " + shimtest.Token
	caHash := cp.shim("ensure " + initArgs).Succeeded(true).Str("result.ca_cert_hash")
	ofCP := shimtest.Origin{Files: map[string]string{patchFile: patch}, Calls: []shimtest.OriginCall{ensureCall(l.release, initArgs)}}
	stored.SaveJournal(l.t, "journal-init-finished", ofCP, cp.sh)

	joinArgs := "join " + endpoint + " --token " + shimtest.Token + " --discovery-token-ca-cert-hash " + caHash + " --node-name worker"
	worker.interrupt("", joinArgs, `Starting the kubelet`, true)
	ofWorker := shimtest.Origin{Calls: []shimtest.OriginCall{ensureCall(l.release, joinArgs)}}
	stored.SaveJournal(l.t, "journal-join-halfway", ofWorker, worker.sh)
	worker.shim("ensure " + joinArgs).Succeeded(true)
	ofWorker.Calls = append(ofWorker.Calls, ensureCall(l.release, joinArgs))
	stored.SaveJournal(l.t, "journal-join-finished", ofWorker, worker.sh)

	cp.ready()
	worker.ready()
	next := nextRelease[l.release]
	cp.install(next)
	upgradeArgs := "upgrade --to v" + next + " --patches /etc/patches"
	cp.interrupt("", upgradeArgs, `^\[upgrade/staticpods\]`, true)
	ofCP.Calls = append(ofCP.Calls, ensureCall(next, upgradeArgs))
	stored.SaveJournal(l.t, "journal-upgrade-halfway", ofCP, cp.sh)
}

// TestRecordStoredDayTwo records what a released shim stores when it changes, backs up, restores and resets a cluster.
func TestRecordStoredDayTwo(t *testing.T) {
	for _, commit := range shimtest.ReleasedCommits(t) {
		t.Run(commit, func(t *testing.T) {
			stored := shimtest.StoredBy(commit)
			stored.SkipUnlessDue(t, "snapshot.tar.gz", "applied.json", "history.json", "journal-change-open.json", "journal-restore-open.json", "journal-reset-open.json")
			binary := shimtest.Released(t, commit)
			if !strings.Contains(shimtest.Run(t, exec.Command(binary, "ensure", "--help")).Stdout, "snapshot") {
				t.Skip("that release has none of these goals")
			}
			recordDayTwo(newLab(t, "1.34.3"), binary, stored)
		})
	}
}

func recordDayTwo(l *lab, binary string, stored shimtest.Stored) {
	cp := l.bare("cp1")
	cp.sh("install " + binary + " /usr/local/bin/kubeadm-shim").OK()
	cp.initLivedIn(endpoint)
	cp.settled()
	saveOpen := func(name, args, marker string) {
		cp.interrupt("", args, marker, true)
		stored.SaveJournal(l.t, name, shimtest.Origin{Calls: []shimtest.OriginCall{ensureCall(l.release, args)}}, cp.sh)
		cp.shim("ensure " + args).Succeeded(true)
	}

	const patches = "/etc/patches"
	cp.write(patches+"/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}\n")
	saveOpen("journal-change-open", "config --scheduler-extra-args v=2 --patches "+patches, "for kube-scheduler to come back")
	stored.Save(l.t, "applied.json", cp.sh("cat /var/lib/kubeadm-shim/applied.json").Stdout)
	stored.Save(l.t, "history.json", cp.kubectl("-n kube-system get configmap kubeadm-shim-history -o json").Stdout)

	taken := cp.shim("ensure snapshot").Succeeded(true).Str("result.snapshot.path")
	stored.Save(l.t, "snapshot.tar.gz", cp.sh("tar -cz -C "+path.Dir(taken)+" "+path.Base(taken)).Stdout)
	saveOpen("journal-restore-open", "restore --force --from "+taken, "start the control plane")
	cp.settled()
	saveOpen("journal-reset-open", "reset --force", "run kubeadm reset")
}

func ensureCall(release, args string) shimtest.OriginCall {
	return shimtest.OriginCall{Kubeadm: release, Args: strings.Fields("ensure " + args)}
}
