package step

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Reencrypt has this node's API server store each object anew that is not as a configuration would write it. Only etcd can prove that.
type Reencrypt struct {
	alwaysDue
	Config encryption.Config
}

func (Reencrypt) Describe() Description {
	return Description{Action: "rewrite the objects that are stored in another way"}
}

// Stale returns such an object. It is absent if there is none.
func (s Reencrypt) Stale(f *facts.Facts) facts.Fact[encryption.Object] {
	return f.FindObject(func(o encryption.Object) bool { return !s.Config.IsAsWritten(o) })
}

func (s Reencrypt) Do(env Env) error {
	f, ctx := env.Facts(), env.Context()
	api, err := f.ConnectAs(f.Kubeconfig(cmp.Or(f.Login().OrZero().File, facts.AdminConf)))
	if err != nil {
		return failure.Unreachable(err)
	}
	var refusal error
	scan := f.FindObject(func(o encryption.Object) bool {
		if s.Config.IsAsWritten(o) {
			return false
		}
		for _, path := range f.PathsOf(o) {
			// An empty patch meets no conflict. The server writes the object only because its key is not the first.
			if err := api.Send(ctx, http.MethodPatch, path, object{}, nil); !kubeapi.IsNotFound(err) {
				refusal = cmp.Or(refusal, err)
				break
			}
		}
		return ctx.Err() != nil
	})
	if ctx.Err() != nil {
		return kubeadmwrap.Stopped(ctx, "rewriting objects")
	}
	if scan.Unreadable() {
		return failure.Unreachable(scan.Err())
	}
	switch stale := s.Stale(f); {
	case stale.Unreadable():
		return failure.Unreachable(stale.Err())
	case stale.Known():
		return failure.New(failure.Unhealthy, fmt.Sprintf("the old keys stay, since the API server has not rewritten %v (%v)", stale.OrZero(), cmp.Or(refusal, errNoPath)),
			"let your admission webhooks pass an update that changes nothing, or delete the object if nothing can read it; then run this again")
	}
	return nil
}

var errNoPath = errors.New("it serves no such object, or another API server has written it since")
