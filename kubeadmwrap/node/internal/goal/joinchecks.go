package goal

import (
	"cmp"
	"encoding/hex"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

const askAgain = "take fresh values from `kubeadm-shim join-info` on a control plane"

// otherJoinLimit is how long another control plane's join may keep a member that has not caught up.
const otherJoinLimit = time.Minute

func invitationOf(r Request) facts.Invitation {
	return facts.Invitation{
		Address:        r.Settings.Value(""),
		Token:          cmp.Or(r.Settings.Value("discovery-token"), r.Settings.Value("token")),
		CAHashes:       r.Settings.List("discovery-token-ca-cert-hash"),
		CertificateKey: r.Settings.Value("certificate-key"),
	}
}

// joinRehearsal returns a call that makes the preflight checks of a worker, or nil. Those of a
// control plane would pull its images.
func joinRehearsal(r Request) []string {
	call := cmdline.Parse(r.Args)
	// A worker's checks would object to a CA that was copied here, and a config file cannot be made a worker's.
	canPassAsWorker := !r.Settings.On("control-plane") || (call.Has("certificate-key") && !call.Has("config"))
	if !canPassAsWorker || facts.Skips(r.skipped(), "preflight") {
		return nil
	}
	for _, flag := range []string{"control-plane", "experimental-control-plane", "certificate-key", "apiserver-advertise-address", "apiserver-bind-port", "dry-run"} {
		call.Remove(flag)
	}
	return movedTo(call, "join phase preflight").Words()
}

// movedTo gives a call to another command, less the flags that only its own command has.
func movedTo(call *cmdline.Call, command string) *cmdline.Call {
	target := cmdline.Lookup(command)
	for _, arg := range slices.Clone(call.Args) {
		if call.Command.Knows(arg.Flag) && !target.Knows(arg.Flag) {
			call.Remove(arg.Flag)
		}
	}
	call.Command = target
	return call
}

// foreseeJoin returns why kubeadm's join is sure to fail, or nil.
func foreseeJoin(f *facts.Facts, r Request, role facts.Role, warn func(string)) error {
	if file := r.Settings.Value("discovery-file"); file != "" {
		if !strings.HasPrefix(file, "https://") && f.File(r.path("discovery-file")).Absent() {
			return failure.Usage("the discovery file "+file+" does not exist", "check the path")
		}
		return nil
	}
	in := invitationOf(r)
	if err := checkInvitation(in, r.Settings.On("discovery-token-unsafe-skip-ca-verification")); err != nil {
		return err
	}

	target := f.Target(in)
	switch {
	case kubeapi.IsWithheld(target.Err()):
		return hiddenClusterInfo(target.Err())
	case !target.Known(): // kubeadm waits for five minutes, and the cluster may be up by then.
		warn("the cluster at " + in.Address + " does not answer, so the token and the CA hash are not checked: " + target.Err().Error())
		return nil
	case in.CAHashes != nil && !target.OrZero().Pinned:
		return failure.New(failure.OtherCluster,
			"the cluster at "+in.Address+" has the CA "+strings.Join(target.OrZero().CAHashes, ",")+", which is not the one given", askAgain)
	case kubeapi.IsUnauthorized(target.OrZero().Config.Err()):
		return failure.Usage("the cluster at "+in.Address+" does not accept the token", askAgain)
	case role == facts.Worker || !target.OrZero().Config.Known():
		return nil
	case target.OrZero().Config.OrZero().Endpoint == "":
		return noControlPlaneEndpoint()
	}
	if cas := f.TargetCAs(target.OrZero()); cas.Absent() {
		return failure.Usage("a control plane needs the cluster's CAs: "+cas.Err().Error(),
			"take a fresh certificate key from `kubeadm-shim join-info --control-plane` on a control plane")
	}
	return nil
}

func checkInvitation(in facts.Invitation, skipsVerification bool) error {
	_, _, addressErr := net.SplitHostPort(in.Address)
	isHash := regexp.MustCompile(`(?i)^sha256:[0-9a-f]{64}$`).MatchString
	switch {
	case in.Address == "" || in.Token == "":
		return failure.Usage("a join needs the cluster's address and a token, or a discovery file", askAgain)
	case addressErr != nil:
		return failure.Usage("the cluster's address "+in.Address+" is not HOST:PORT", askAgain)
	case !regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(in.Token):
		return failure.Usage("the token is not six and sixteen lower-case letters or digits, with a dot between", askAgain)
	case in.CAHashes == nil && !skipsVerification:
		return failure.Usage("a join by token needs --discovery-token-ca-cert-hash", askAgain)
	case slices.ContainsFunc(in.CAHashes, func(hash string) bool { return !isHash(hash) }):
		return failure.Usage("a CA hash is not sha256: and 64 hexadecimal digits", askAgain)
	}
	return checkCertificateKey(in.CertificateKey)
}

func checkCertificateKey(key string) error {
	if decoded, err := hex.DecodeString(key); key != "" && (err != nil || len(decoded) != 32) {
		return failure.Usage("the certificate key is not 64 hexadecimal digits", "make one with `kubeadm certs certificate-key`")
	}
	return nil
}

func hiddenClusterInfo(cause error) error {
	hint := "allow anonymous requests for it, or join with --discovery-file"
	if kubeapi.IsNotFound(cause) {
		hint = "run `kubeadm init phase bootstrap-token` on a control plane, which makes it again"
	}
	return failure.New(kubeadmwrap.ErrClusterUnreachable, "no node can join by token, since it cannot read cluster-info without credentials: "+cause.Error(), hint)
}

func noControlPlaneEndpoint() error {
	return failure.New(kubeadmwrap.ErrNoControlPlaneEndpoint, "the cluster has no control-plane endpoint, so no second control plane can join",
		"give it one with `kubeadm-shim ensure endpoint HOST` on each of its nodes")
}

// checkEtcdTakesMember names the etcd member at which a control plane's join would fail after minutes.
// A reset that comes first removes this node's own.
func checkEtcdTakesMember(f *facts.Facts, r Request, afterReset bool) error {
	target := f.Target(invitationOf(r)).OrZero()
	config, err := target.Config.Get()
	if err != nil || config.Etcd.External != nil || facts.Skips(r.skipped(), "check-etcd") {
		return nil
	}
	cluster := f.TargetEtcd(target).OrZero()
	for _, member := range cluster.Down() {
		switch {
		case member.Own && (afterReset || member.URL() == ""): // kubeadm takes up a member that has never started.
		case member.Own:
			return blockedBy(member, cluster)
		case member.IsLearner || member.URL() == "":
			return failure.Passing(otherJoinLimit, blockedBy(member, cluster))
		default:
			return failure.Passing(passingTrouble/2, blockedBy(member, cluster))
		}
	}
	return nil
}

func blockedBy(member facts.EtcdMember, cluster facts.EtcdCluster) error {
	message := "no control plane can join while the etcd member " + member.String() + " is down: " + member.Fault.Error()
	if member.Own {
		message = "etcd still has the member " + member.String() + " at this node's address, and the join would fail on it"
	}
	return failure.New(failure.Quorum, message, WayOutFor(member, cluster))
}

// WayOutFor says what to do about an etcd member that is down.
func WayOutFor(member facts.EtcdMember, cluster facts.EtcdCluster) string {
	if !cluster.HasQuorum() {
		return "bring " + member.String() + " back: without a quorum, etcd cannot remove a member; if the others are gone for good, " +
			"run `kubeadm-shim ensure snapshot` on the control plane that is left, and `kubeadm-shim ensure restore` from that very snapshot, " +
			"which loses the writes that had not reached it"
	}
	name := cmp.Or(member.Name, member.ID.String())
	return "bring " + member.String() + " back, or if it is gone for good, run `kubeadm-shim ensure remove " + name + "` on a healthy control plane"
}
