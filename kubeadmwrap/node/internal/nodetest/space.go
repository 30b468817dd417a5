package nodetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// editStatus changes what the members at an address, which may be empty, say of themselves.
func (m *Machine) editStatus(address string, edit func(status map[string]any)) {
	for key, answer := range m.EtcdCalls {
		var status map[string]any
		if strings.Contains(key, address+":2379/v3/maintenance/status") && json.Unmarshal([]byte(answer.Body), &status) == nil {
			edit(status)
			m.EtcdCalls[key] = jsonAnswer(status)
		}
	}
}

// SetEtcdSize gives the members at an address, which may be empty, a database of so many megabytes. Their quota is 2,147.
func (m *Machine) SetEtcdSize(address string, size, inUse int) {
	m.editStatus(address, func(status map[string]any) {
		status["dbSize"], status["dbSizeInUse"] = fmt.Sprint(size*1e6), fmt.Sprint(inUse*1e6)
	})
}

const etcdHealth = "http://127.0.0.1:2381/health"

// RaiseAlarm has etcd do so.
func (m *Machine) RaiseAlarm(kind string) {
	m.editStatus("", func(status map[string]any) { status["errors"] = []string{"memberID:7  alarm:" + kind} })
	m.Pages[etcdHealth] = Answer{Code: http.StatusServiceUnavailable}
	m.EtcdIsFull = true
}

// editOwnStatus is editStatus for this node's member.
func (m *Machine) editOwnStatus(edit func(status map[string]any)) {
	m.editStatus(m.look().Manifest("kube-apiserver").OrZero().Flag("advertise-address"), edit)
}

// maintain plays a call of etcd's by the end of its path, and reports whether it was one of those.
func (m *Machine) maintain(call string) bool {
	switch call {
	case "compaction":
		m.effect("compact etcd")
	case "defragment":
		m.effect("defragment etcd")
		m.editOwnStatus(func(status map[string]any) { status["dbSize"] = status["dbSizeInUse"] })
	case "alarm":
		m.effect("disarm etcd")
		m.editStatus("", func(status map[string]any) { delete(status, "errors") })
		m.Pages[etcdHealth] = m.pristine.Pages[etcdHealth]
		m.EtcdIsFull = false
	default:
		return false
	}
	return true
}
