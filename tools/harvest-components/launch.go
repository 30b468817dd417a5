package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// A launch takes a component through its checks of flags and configuration, and no further.
type launch struct {
	args   []string
	passed *regexp.Regexp // What it prints when it is past them.
}

const (
	certFile = "probe.crt"
	keyFile  = "probe.key"
	// noServer is a port of the throwaway host on which nothing listens.
	noServer = "http://127.0.0.1:1"
)

var (
	serving         = []string{"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile}
	seeksLeadership = launch{
		args:   append([]string{"--master=" + noServer}, serving...),
		passed: regexp.MustCompile(`(?i)attempting to acquire leader lease|failed to (watch|list)`),
	}
)

var launches = map[string]launch{
	accepted.APIServer: {
		args: append([]string{
			"--etcd-servers=" + noServer,
			"--service-cluster-ip-range=10.96.0.0/12",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + certFile,
			"--service-account-signing-key-file=" + keyFile,
			"--token-auth-file=/none",
		}, serving...),
		passed: regexp.MustCompile(`open /none`),
	},
	accepted.ControllerManager: seeksLeadership,
	// From 1.35 it waits for its caches in silence.
	accepted.Scheduler: {seeksLeadership.args, regexp.MustCompile(seeksLeadership.passed.String() + `|Starting DynamicServingCertificateController`)},
	// The kubelet stops at the missing file before it touches the host.
	accepted.Kubelet: {[]string{"--kubeconfig=/none"}, regexp.MustCompile(`stat /none`)},
	accepted.Proxy:   {[]string{"--write-config-to=written.yaml"}, regexp.MustCompile(`Wrote configuration`)},
	accepted.Etcd:    {[]string{"--data-dir=/dev/null/none"}, regexp.MustCompile(`error listing data dir|failed to list data directory`)},
}

// startChecked starts the program with more arguments, and ends it when it is past its checks.
func (p *program) startChecked(args ...string) (string, error) {
	l := launches[p.component]
	if p.component == accepted.Kubelet && p.version >= "1.35" { // It would stop at the machine's cgroups.
		args = append([]string{"--fail-cgroupv1=false"}, args...)
	}
	return p.runUntil(l.passed, slices.Concat(l.args, args)...)
}

// writeKeyPair writes the certificate and key that the launches name.
func writeKeyPair() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().AddDate(1, 0, 0)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	return errors.Join(
		writeFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})),
		writeFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
	)
}

// writeFile writes a file for the programs to read.
func writeFile(name string, data []byte) error {
	return os.WriteFile(filepath.Join(workDir, name), data, 0o600)
}
