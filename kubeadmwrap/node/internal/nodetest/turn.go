package nodetest

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"path"

	"github.com/stretchr/testify/require"
)

var turnKey = base64.StdEncoding.EncodeToString([]byte("/registry/kubeadm-shim/turn"))

// turnAnswer plays etcd's part in the lock. No lease runs out by itself.
func (m *Machine) turnAnswer(req *http.Request) Answer {
	type object = map[string]any
	switch path.Base(req.URL.Path) {
	case "grant":
		if m.EtcdIsFull {
			return Answer{Code: http.StatusTooManyRequests, Body: `{"code": 8, "message": "etcdserver: mvcc: database space exceeded"}`}
		}
		return jsonAnswer(object{"ID": "1"})
	case "range":
		return jsonAnswer(object{"kvs": []object{{"value": []byte(m.Turn)}}})
	}

	var txn struct {
		Compare []struct{ Value []byte } // It is empty in the test for a key that is not there.
		Success []struct {
			Put struct{ Value []byte } `json:"request_put"`
		}
	}
	require.NoError(m.t, json.NewDecoder(req.Body).Decode(&txn))
	holds := string(txn.Compare[0].Value) == m.Turn
	if holds {
		m.Turn = string(txn.Success[0].Put.Value)
	}
	return jsonAnswer(object{"succeeded": holds})
}
