package shimtest

import (
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// The schema is found before any test changes the working directory.
var schemaFile = repo.Path("docs", "result.schema.json")

var schema = sync.OnceValues(func() (*jsonschema.Schema, error) { return jsonschema.NewCompiler().Compile(schemaFile) })

func validate(reply any) error {
	s, err := schema()
	if err != nil {
		return err
	}
	return s.Validate(reply)
}
