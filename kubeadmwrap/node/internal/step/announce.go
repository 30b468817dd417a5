package step

import (
	"net/http"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Announce tells the other nodes how far this one has come, by an annotation of its Node.
type Announce struct {
	alwaysDue
	What       string
	Key, Value string
	Address    string // Of an API server to tell, if not the usual one.
}

func (s Announce) Describe() Description {
	return Description{Action: "tell the other nodes that this one " + s.What}
}

func (s Announce) Do(env Env) error {
	return keepTrying(env, "an annotation", func(f *facts.Facts) error {
		if s.Address != "" {
			f = f.Via(s.Address)
		}
		return send(env, f, http.MethodPatch, facts.NodePath(f.Name().OrZero()), annotated(s.Key, s.Value))
	})
}

func annotated(key, value string) object {
	return object{"metadata": object{"annotations": object{key: value}}}
}

// Publish replaces a kubeconfig that the cluster keeps in a ConfigMap.
type Publish struct {
	Action   string
	Path     string // Of the ConfigMap.
	Key      string
	Edit     func(kubeconfig string) string
	Endpoint string // If set, the ConfigMap is annotated with it in the same write.
}

func (s Publish) Describe() Description { return Description{Action: s.Action} }

func (s Publish) Done(f *facts.Facts) bool {
	published := f.ConfigMapAt(s.Path)
	text := published.OrZero().Data[s.Key]
	return published.Absent() || (published.Known() && s.Edit(text) == text)
}

func (s Publish) Do(env Env) error {
	return keepTrying(env, "a kubeconfig", func(f *facts.Facts) error {
		published, err := f.ConfigMapAt(s.Path).Get()
		if err != nil {
			return err
		}
		metadata := object{"resourceVersion": published.Metadata.ResourceVersion}
		if s.Endpoint != "" {
			metadata["annotations"] = object{facts.EndpointAnnotation: s.Endpoint}
		}
		return send(env, f, http.MethodPatch, s.Path, object{"metadata": metadata, "data": object{s.Key: s.Edit(published.Data[s.Key])}})
	})
}
