package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// metricsPorts has the components that serve their metrics with no cluster around them.
var metricsPorts = map[string]string{accepted.ControllerManager: "10257", accepted.Scheduler: "10259"}

var gateMetric = regexp.MustCompile(`(?m)^kubernetes_feature_enabled\{name="(\w+)",stage="(\w*)"\} ([01])$`)

// gatesInMetrics returns the stage and default of every gate in a page of metrics. Releases up to
// 1.25 have none there.
func gatesInMetrics(page string) answers {
	gates := answers{}
	for _, match := range gateMetric.FindAllStringSubmatch(page, -1) {
		stage := cmp.Or(strings.ToLower(match[2]), "ga")
		gates[match[1]] = accepted.Answer{Verdict: accepted.Accepted, Stage: stage, Default: fmt.Sprint(match[3] == "1")}
	}
	return gates
}

// readMetrics starts the program with no gate set, and returns its page of metrics. The page is
// empty for a component that cannot serve one here.
func readMetrics(p *program) (string, error) {
	port, canServe := metricsPorts[p.component]
	if !canServe {
		return "", nil
	}
	l := launches[p.component]
	args := append(slices.Clone(l.args), "--authorization-always-allow-paths=/metrics")
	var page string
	var getErr error
	output, err := p.watch(args, l.passed, func() { page, getErr = get("https://127.0.0.1:" + port + "/metrics") })
	if err != nil {
		return "", err
	}
	if !l.passed.MatchString(output) {
		return "", unclassified(output)
	}
	return page, getErr
}

func get(url string) (string, error) {
	// The server is the program that was just started, with a certificate made for no name.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	client := &http.Client{Transport: transport, Timeout: startTimeout}
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", url, resp.Status)
	}
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}
