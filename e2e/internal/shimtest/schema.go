package shimtest

import (
	"os"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// schema is the published one, made strict, so that a field which it does not describe fails a test.
var schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	f, err := os.Open(repo.Path("docs", "result.schema.json"))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	doc, err := jsonschema.UnmarshalJSON(f)
	if err != nil {
		return nil, err
	}
	forbidOtherFields(doc)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("result.json", doc); err != nil {
		return nil, err
	}
	return compiler.Compile("result.json")
})

func forbidOtherFields(value any) {
	object, _ := value.(map[string]any)
	for _, child := range object {
		forbidOtherFields(child)
	}
	if object["properties"] != nil {
		object["additionalProperties"] = false
	}
}

func validate(reply any) error {
	s, err := schema()
	if err != nil {
		return err
	}
	return s.Validate(reply)
}
