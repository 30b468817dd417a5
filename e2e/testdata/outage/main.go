// Outage runs a command on a control plane while clients hold watches and one writes ten times a second.
// It prints the command's exit code, its seconds, the seconds without a write, and how many acknowledged writes were lost.
//
//	outage SERVER[,SERVER...] COMMAND [ARG...]
//
// The writer goes on to the next server when one fails. /run/outage.pem has a client's certificate and key.
package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	watchers   = 20
	configMaps = "/api/v1/namespaces/default/configmaps"

	shortestGap = time.Second     // A shorter wait is no outage.
	calm        = 5 * time.Second // For so long after the command, each write has to succeed.
)

func newClient(timeout time.Duration) *http.Client {
	pair, err := tls.LoadX509KeyPair("/run/outage.pem", "/run/outage.pem")
	if err != nil {
		log.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, InsecureSkipVerify: true}
	return &http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

func call(client *http.Client, method, url, body string) ([]byte, error) {
	request, err := http.NewRequest(method, "https://"+url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func watch(server string) {
	for client := newClient(0); ; time.Sleep(time.Second) {
		_, _ = call(client, http.MethodGet, server+"/api/v1/namespaces?watch=true", "") // It ends with the server.
	}
}

func main() {
	servers := strings.Split(os.Args[1], ",")
	for i := range watchers {
		go watch(servers[i%len(servers)])
	}
	client, name := newClient(time.Second/time.Duration(len(servers))), fmt.Sprint("outage-", time.Now().Unix())
	if _, err := call(newClient(time.Minute), http.MethodPost, servers[0]+configMaps, `{"metadata": {"name": "`+name+`"}}`); err != nil {
		log.Fatal(err)
	}
	time.Sleep(time.Second)

	command := exec.Command(os.Args[2], os.Args[3:]...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	began, took := time.Now(), make(chan time.Duration, 1)
	go func() {
		_ = command.Run() // Its exit code is printed.
		took <- time.Since(began)
	}()

	var down time.Duration
	var acknowledged []string
	last, lastTrouble, server := began, began, 0
	for i := 0; len(took) == 0 || time.Since(lastTrouble) < calm; i++ {
		key := fmt.Sprint("write-", i)
		_, err := call(client, http.MethodPatch, servers[server]+configMaps+"/"+name, `{"data": {"`+key+`": ""}}`)
		if err != nil || len(took) == 0 {
			lastTrouble = time.Now()
		}
		if err != nil {
			server = (server + 1) % len(servers)
		} else {
			if gap := time.Since(last); gap > shortestGap {
				down += gap
				log.Printf("no write for %.1f s from %.1f s on", gap.Seconds(), last.Sub(began).Seconds())
			}
			last = time.Now()
			acknowledged = append(acknowledged, key)
		}
		time.Sleep(time.Second / 10)
	}

	var stored struct{ Data map[string]string }
	text, err := call(newClient(time.Minute), http.MethodGet, servers[server]+configMaps+"/"+name, "")
	if err != nil || json.Unmarshal(text, &stored) != nil {
		log.Fatal("the writes cannot be read: ", err)
	}
	lost := 0
	for _, key := range acknowledged {
		if _, isThere := stored.Data[key]; !isThere {
			lost++
		}
	}
	fmt.Printf("%d %.1f %.1f %d\n", command.ProcessState.ExitCode(), (<-took).Seconds(), down.Seconds(), lost)
}
