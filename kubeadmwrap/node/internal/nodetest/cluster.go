package nodetest

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Connect makes machines one cluster: each sees what another writes to the API, and their Nodes.
func Connect(all ...*Machine) {
	for _, m := range all {
		m.cluster = all
	}
}

// members returns the machines of the cluster, this one among them.
func (m *Machine) members() []*Machine {
	if m.cluster == nil {
		return []*Machine{m}
	}
	return m.cluster
}

const nodesPath = "/api/v1/nodes"

// nodeList has the Node of each member, as that sees it.
func (m *Machine) nodeList() Answer {
	var nodes []json.RawMessage
	for _, member := range m.members() {
		name := member.look().Name().OrZero()
		nodes = append(nodes, json.RawMessage(member.Objects["system:node:"+name][facts.NodePath(name)].Body))
	}
	return jsonAnswer(map[string]any{"items": nodes})
}

// LoadThird returns cp3, which has no recording of its own: it is cp2, with the two's names and addresses swapped.
func LoadThird(t testing.TB, release string) *Machine {
	swap := strings.NewReplacer("cp2", "cp3", "cp3", "cp2", "192.0.2.12", "192.0.2.13", "192.0.2.13", "192.0.2.12").Replace
	m := Load(t, release, SecondOfThree)
	text, err := json.Marshal(m.Recording)
	require.NoError(t, err)
	m.Recording = Recording{}
	require.NoError(t, json.Unmarshal([]byte(swap(string(text))), &m.Recording))
	for _, name := range []string{facts.KubeletClientCert, facts.DefaultCertDir + "/apiserver.crt", facts.DefaultCertDir + "/etcd/server.crt", facts.DefaultCertDir + "/etcd/peer.crt"} {
		was := kubeapi.Certificates([]byte(m.Files[name].Text))[0]
		like := &x509.Certificate{Subject: was.Subject, DNSNames: strings.Fields(swap(strings.Join(was.DNSNames, " ")))}
		like.Subject.CommonName = swap(was.Subject.CommonName)
		for _, ip := range was.IPAddresses {
			like.IPAddresses = append(like.IPAddresses, net.ParseIP(swap(fmt.Sprint(ip))))
		}
		m.Files[name] = File{Text: string(m.certificateLike(like, year)), ModTime: m.Files[name].ModTime}
	}
	m.serveCertificates(facts.Etcd)
	m.serveCertificates(facts.APIServer)
	m.pristine = m.Clone()
	return m
}
