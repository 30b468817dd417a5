package nodetest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// TestRecordThisNode writes the recording of the lab node that it runs on. `make record` runs it there.
func TestRecordThisNode(t *testing.T) {
	path := os.Getenv("RECORD_TO")
	if path == "" {
		t.Skip("only `make record` runs it")
	}
	r := &recorder{Recording: Recording{
		Files: map[string]File{}, Pages: map[string]Answer{}, Served: map[string]string{},
		Servers: map[string]Answer{}, Objects: map[string]map[string]Answer{}, EtcdCalls: map[string]Answer{},
	}}
	r.recordFiles(t)
	f, err := facts.Observe(t.Context(), r, kubeadmwrap.Client{}, "")
	require.NoError(t, err)
	r.askEverything(t.Context(), f)
	r.askAsEveryUser(t.Context(), f)
	r.recordProcesses()
	r.IPs, err = r.Addresses()
	require.NoError(t, err)
	r.Unit = r.KubeletUnit(t.Context())
	r.Time = time.Now()

	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	encoder := json.NewEncoder(zip)
	encoder.SetIndent("", " ")
	require.NoError(t, encoder.Encode(r.Recording))
	require.NoError(t, zip.Close())
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

// askEverything reads each fact that a goal may ask for.
func (r *recorder) askEverything(ctx context.Context, f *facts.Facts) {
	a := goal.Assess(f, nil)
	_ = goal.Fault(f, a)
	goal.Warnings(f, a)
	table, _ := flagmap.For(f.StoredConfig().OrZero().Release())
	_, _ = goal.ReviewFor(f, table)
	f.Node()
	f.CoreDNS()
	f.DeprecatedAPIs()
	f.History()
	f.ProxyAnnotation(facts.ProxyDigestAnnotation)
	f.ProxyPod()
	f.Tokens()
	f.UploadedCerts()
	f.PublicClusterInfo()
	f.OtherAPIServer()
	f.OtherNode()
	f.EtcdContents()
	f.MirrorPods(facts.Etcd)
	for _, member := range f.Etcd().OrZero().Healthy() {
		_, _ = f.EtcdClient().OrZero().Members(ctx, member.URL())
		for _, port := range []string{"2379", "6443"} { // A restore asks who else serves.
			address, _ := url.Parse(member.URL())
			_, _ = r.ServedCertificate(ctx, net.JoinHostPort(address.Hostname(), port), "")
		}
	}
	_ = f.APIServerFault(Endpoint)
	_ = f.ForeignAPIServer(Endpoint)
	for _, component := range facts.StaticPods {
		f.MirrorPod(component)
		_ = f.StartFault(component)
		_ = f.ProbeFault(component)
		_ = f.StaleCertificate(component)
	}
	if target := f.Target(facts.Invitation{Address: Endpoint, Token: Token, CertificateKey: CertificateKey}); target.Known() {
		f.TargetEtcd(target.OrZero())
	}
}

// A recorder is this machine, and keeps each answer that it gets.
type recorder struct {
	host.Local
	Recording
	mu sync.Mutex
}

var (
	privateKey     = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
	privateKeyData = regexp.MustCompile(`client-key-data: .*`)
	deprecatedAPIs = regexp.MustCompile(`(?m)^` + facts.DeprecatedAPIsMetric + `.*\n`) // All that is kept of the metrics.
	notRecorded    = regexp.MustCompile(`^/etc/kubernetes/tmp|/transcripts|kubeadm-shim-files|^/var/lib/kubelet/(pods/.*/|.*plugin|pod-resources|checkpoints|.*_state)|/lock$`)
)

func (r *recorder) recordFiles(t *testing.T) {
	for _, root := range []string{
		facts.KubernetesDir, facts.KubeletDir, facts.RunDir, "/var/lib/kubeadm-shim", "/var/lib/etcd",
		"/etc/audit-policy.yaml", "/etc/default/kubelet", "/etc/kubelet.conf.d", // Of the inherited cluster.
	} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			info, err := os.Stat(path)
			if err != nil || info.Mode()&fs.ModeSocket != 0 || notRecorded.MatchString(path) {
				return nil
			}
			file := File{Dir: info.IsDir(), ModTime: info.ModTime()}
			if strings.HasPrefix(path, "/var/lib/etcd/") && !file.Dir {
				file.Text = leftOut
			} else if !file.Dir {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				file.Text = privateKey.ReplaceAllString(string(text), leftOut)
				file.Text = privateKeyData.ReplaceAllString(file.Text, "client-key-data: bGVmdCBvdXQ=")
			}
			r.Files[path] = file
			return nil
		})
		require.NoError(t, err)
	}
}

func (r *recorder) recordProcesses() {
	for _, name := range append([]string{facts.Kubelet}, facts.StaticPods...) {
		for _, p := range r.Processes(name) {
			process := Process{PID: p.PID, Name: p.Name, Started: p.Started}
			for _, port := range []uint16{2379, 2381, 6443, 10248, 10257, 10259} {
				holder := r.Listener(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port), name)
				if holder != nil && holder.PID == p.PID {
					process.Ports = append(process.Ports, port)
				}
			}
			r.Running = append(r.Running, process)
		}
	}
}

// askAsEveryUser repeats the reads with the other kubeconfigs, which a goal uses if the first is gone.
func (r *recorder) askAsEveryUser(ctx context.Context, f *facts.Facts) {
	var paths []string
	for _, answers := range r.Objects {
		paths = slices.AppendSeq(paths, maps.Keys(answers))
	}
	for _, file := range []string{facts.AdminConf, facts.SuperAdminConf, facts.KubeletConf} {
		if k := f.Kubeconfig(file); k.Known() {
			for _, path := range paths {
				if api, err := r.API(k.OrZero(), ""); err == nil {
					_ = api.Get(ctx, path, new(any))
				}
			}
		}
	}
}

func answerOf(body string, err error) (Answer, bool) {
	var status *kubeapi.StatusError
	if errors.As(err, &status) {
		return Answer{Code: status.Code, Body: status.Body}, true
	}
	return Answer{Code: http.StatusOK, Body: body}, err == nil
}

func (r *recorder) Fetch(ctx context.Context, address string) (string, error) {
	page, err := r.Local.Fetch(ctx, address)
	if answer, ok := answerOf(page, err); ok {
		r.Pages[address] = answer
	}
	return page, err
}

func (r *recorder) DialSocket(ctx context.Context, path string) error {
	err := r.Local.DialSocket(ctx, path)
	if err == nil && !slices.Contains(r.Sockets, path) {
		r.Sockets = append(r.Sockets, path)
	}
	return err
}

func (r *recorder) ServedCertificate(ctx context.Context, address, name string) (*x509.Certificate, error) {
	cert, err := r.Local.ServedCertificate(ctx, address, name)
	if err == nil {
		r.Served[strings.TrimSpace(address+" "+name)] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}))
	}
	return cert, err
}

func (r *recorder) API(k *kubeapi.Kubeconfig, address string) (host.API, error) {
	api, err := r.Local.API(k, address)
	return recordingAPI{api, r, UserOf(k), cmp.Or(address, k.Endpoint())}, err
}

type recordingAPI struct {
	host.API
	recorder     *recorder
	user, server string
}

func (a recordingAPI) Get(ctx context.Context, path string, out any) error {
	r := a.recorder
	if _, seen := r.Servers[a.server]; !seen {
		if ready, ok := answerOf("", a.API.Get(ctx, "/readyz", nil)); ok {
			r.Servers[a.server] = ready
		}
	}
	if path == "/readyz" || path == "/healthz" {
		return a.API.Get(ctx, path, out)
	}
	var text kubeapi.Text
	err := a.API.Get(ctx, path, &text)
	body := bytes.Join(deprecatedAPIs.FindAll([]byte(text), -1), nil)
	if object := map[string]any{}; json.Unmarshal([]byte(text), &object) == nil {
		body, _ = json.Marshal(withoutBulk(object))
	}
	if answer, ok := answerOf(string(body), err); ok {
		if r.Objects[a.user] == nil {
			r.Objects[a.user] = map[string]Answer{}
		}
		r.Objects[a.user][path] = answer
	}
	if err != nil || out == nil {
		return err
	}
	return kubeapi.Decode(body, out)
}

// withoutBulk drops the longest fields that nothing reads.
func withoutBulk(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = withoutBulk(field)
		}
		delete(value, "managedFields")
		delete(value, "images")
	case []any:
		for i, item := range value {
			value[i] = withoutBulk(item)
		}
	}
	return value
}

func (r *recorder) Etcd(credentials etcdapi.Credentials) (http.RoundTripper, error) {
	transport, err := r.Local.Etcd(credentials)
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		key := etcdKey(req)
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if req.URL.Path == "/metrics" {
			body = regexp.MustCompile(`(?m)^etcd_server_quota.*\n`).Find(body)
		}
		answer := Answer{Code: resp.StatusCode, Body: string(body)}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.EtcdCalls[key] = answer
		return answer.response(), err
	}), err
}
