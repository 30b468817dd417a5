package step

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// ProofOfWork returns two steps that go around a change. The first notes what the cluster's users can do,
// and the second fails unless they still can. What did not work before is not asked for.
func ProofOfWork() (before, after Step) {
	w := &witness{}
	return noteAbilities{witness: w}, proveAbilities{witness: w}
}

// A witness lives as long as one run. A run that is killed is undone, and needs no proof.
type witness struct {
	token string // A service account's, with no rights.
	held  []ability
}

// An ability is something that a user of the cluster can do, tried on this node's own API server if it has one.
type ability struct {
	lost    string
	safeWay string
	try     func(Env, *facts.Facts) error
}

const keepAuthorizers = "authorization-mode, or the authorization-config, has to keep Node and RBAC, and client-ca-file the cluster's CA; add others beside them"

// IssuerHint is the way to other settings for the tokens of service accounts.
const IssuerHint = "give the new service-account-issuer, api-audiences or service-account-key-file beside the old one, on every control plane; " +
	"then make the new one the first; and drop the old one a day later, when the pods have new tokens. A patch can repeat a flag, and sets the order"

func (w *witness) abilities(f *facts.Facts) []ability {
	name := f.Name().OrZero()
	all := []ability{
		{"the kubelet can no longer read its Node", keepAuthorizers, reads(facts.KubeletConf, facts.NodePath(name))},
		{"the kubelet no longer renews its lease", "fix the setting; an admission plugin or a webhook has to let system:nodes through", renewsLease},
	}
	if f.Role() != facts.ControlPlane {
		return all
	}
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/"
	return append(all,
		ability{"an administrator can no longer log in with " + facts.AdminConf, keepAuthorizers, reads(facts.AdminConf, facts.ConfigMapsPath+"/kubeadm-config")},
		ability{"the controller manager can no longer read its lease", keepAuthorizers, reads(facts.ManagerConf, leases+facts.ControllerManager)},
		ability{"the scheduler can no longer read its lease", keepAuthorizers, reads(facts.SchedulerConf, leases+facts.Scheduler)},
		ability{"Secrets can no longer be read", "keep each earlier key and KMS plugin in the encryption file", reads(facts.AdminConf, "/api/v1/secrets?limit=10")},
		ability{"a service account's token from before is no longer taken", IssuerHint, w.logsInWithToken},
	)
}

// reads tries a read with a kubeconfig. To be told that there is no such object shows the right to read it.
func reads(kubeconfig, path string) func(Env, *facts.Facts) error {
	return func(_ Env, f *facts.Facts) error {
		if object := f.ObjectAs(f.Kubeconfig(kubeconfig), path); object.Unreadable() {
			return object.Err()
		}
		return nil
	}
}

// renewsLease sees that the present kubelet has renewed it, and makes a dry run of a renewal, since the kubelet may use another API server.
func renewsLease(env Env, f *facts.Facts) error {
	api, err := f.ConnectAs(f.Kubeconfig(facts.KubeletConf))
	if err != nil {
		return err
	}
	path := "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/" + url.PathEscape(f.Name().OrZero())
	var lease struct{ Spec struct{ RenewTime time.Time } }
	if err := api.Send(env.Context(), http.MethodPatch, path+"?dryRun=All", object{}, &lease); err != nil {
		return err
	}
	return errIf(lease.Spec.RenewTime.Before(f.Process(facts.Kubelet).OrZero().Started), "it has not done so since it started")
}

func (w *witness) logsInWithToken(env Env, f *facts.Facts) error {
	admin := f.Kubeconfig(cmp.Or(f.Login().OrZero().File, facts.AdminConf))
	if w.token == "" {
		api, err := f.ConnectAs(admin)
		if err != nil {
			return err
		}
		var answer struct{ Status struct{ Token string } }
		request := object{"spec": object{"expirationSeconds": time.Hour.Seconds()}}
		err = api.Send(env.Context(), http.MethodPost, "/api/v1/namespaces/default/serviceaccounts/default/token", request, &answer)
		if w.token = answer.Status.Token; w.token == "" {
			return cmp.Or(err, errors.New("it has given no token"))
		}
	}
	asAccount := fact.Derive(admin, func(k *kubeapi.Kubeconfig) (*kubeapi.Kubeconfig, error) { return k.WithToken(w.token), nil })
	if answer := f.ObjectAs(asAccount, "/api"); answer.Unreadable() && kubeapi.Status(answer.Err()) != http.StatusForbidden {
		return answer.Err()
	}
	return nil
}

type noteAbilities struct {
	alwaysDue
	*witness
}

func (noteAbilities) Describe() Description { return Description{} }

func (s noteAbilities) Do(env Env) error {
	for _, a := range s.abilities(env.Facts()) {
		if a.try(env, env.Facts()) == nil {
			s.held = append(s.held, a)
		}
	}
	return nil
}

type proveAbilities struct {
	alwaysDue
	*witness
}

func (proveAbilities) Describe() Description { return Description{} }

// abilityLimit is short, since a Node whose kubelet is locked out is NotReady after 40 seconds.
const abilityLimit = 15 * time.Second

func (s proveAbilities) Do(env Env) error {
	for _, a := range s.held {
		var cause error
		err := env.Await("the cluster to work as before", abilityLimit, func(f *facts.Facts) error {
			if cause = a.try(env, f); cause != nil {
				cause = fmt.Errorf("%s: %w", a.lost, cause)
			}
			return cause
		})
		if errors.Is(err, failure.Unhealthy) {
			return failure.New(failure.RolledBack, cause.Error(), a.safeWay)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
