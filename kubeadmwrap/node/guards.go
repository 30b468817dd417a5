package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
)

// ErrQuorum is the failure of a goal that would take etcd's quorum away.
const ErrQuorum kubeadmwrap.Code = "quorum"

// mayHoldEtcdData is false only if etcd's data directory is known to be empty.
func (m *machine) mayHoldEtcdData() bool {
	for _, dir := range []string{"/var/lib/etcd", m.manifests[etcd].flag("data-dir")} {
		if _, err := os.Stat(dir + "/member"); dir != "" && !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// checkNothingIsLost guards a reset that the caller did not ask for by name.
func (a *attempt) checkNothingIsLost() error {
	if a.mayHoldEtcdData() {
		return fail(ErrPartial, "this node holds etcd data, which --reset-partial would erase", "if the data may go, run `kubeadm-shim ensure reset --force`")
	}
	if exists(a.pki + "/ca.key") {
		a.Certs = &CertsOutcome{Renewed: []string{}, Restarted: []string{}, External: []string{}}
		return systemError(a.backUp())
	}
	return nil
}

// checkQuorum refuses to stop this node's etcd member while another one is down.
func (a *attempt) checkQuorum(ctx context.Context) error {
	if a.manifests[etcd] == nil || !a.mayHoldEtcdData() {
		return nil
	}
	down, err := a.membersDown(ctx)
	if err != nil {
		return fail(ErrUnknownState, "cannot tell whether etcd keeps its quorum: "+err.Error(), "`kubeadm-shim status` shows what is wrong")
	}
	if down != nil {
		return fail(ErrQuorum, "etcd may lose its quorum, since these members are down: "+strings.Join(down, ", "), "bring them back first")
	}
	return nil
}

func (m *machine) membersDown(ctx context.Context) (down []string, err error) {
	ca, caErr := os.ReadFile(m.pki + "/etcd/ca.crt")
	cert, certErr := os.ReadFile(m.pki + "/etcd/healthcheck-client.crt")
	key, keyErr := os.ReadFile(m.pki + "/etcd/healthcheck-client.key")
	transport, err := etcdapi.Credentials{CA: ca, Cert: cert, Key: key}.Transport()
	if err != nil {
		return nil, errors.Join(caErr, certErr, keyErr, err)
	}
	client := etcdapi.Client{Transport: transport}
	defer client.Close()
	members, err := client.Members(ctx, "https://"+m.manifests[etcd].servingAddress(etcd).String())
	for _, member := range members {
		if member.IsLearner {
			continue
		}
		if member.ClientURLs == nil || client.ConfirmQuorum(ctx, member.ClientURLs[0]) != nil {
			down = append(down, member.Name+" ("+member.ID.String()+")")
		}
	}
	return down, err
}
