package etcdapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

// The kinds of alarm.
const (
	NoSpace = "NOSPACE" // etcd takes only reads and deletes.
	Corrupt = "CORRUPT" // A member's data differs from the leader's.
)

// An Alarm is one that a member has raised. It holds for the whole cluster, until it is disarmed.
type Alarm struct {
	Member ID     `json:"memberID,string"`
	Kind   string `json:"alarm"`
}

// Alarms returns those of all members.
func (s Status) Alarms() (alarms []Alarm) {
	for _, text := range s.Errors { // The text form of a protobuf message.
		if match := regexp.MustCompile(`memberID:(\d+)\s+alarm:(\w+)`).FindStringSubmatch(text); match != nil {
			id, _ := strconv.ParseUint(match[1], 10, 64)
			alarms = append(alarms, Alarm{ID(id), match[2]})
		}
	}
	return alarms
}

// Disarm clears an alarm.
func (c Client) Disarm(ctx context.Context, url string, alarm Alarm) error {
	request := struct {
		Action string `json:"action"`
		Alarm
	}{"DEACTIVATE", alarm}
	return c.call(ctx, url, "maintenance/alarm", request, &struct{}{})
}

const codeOutOfRange = 11

// Compact drops all history before a revision, and returns when the member has done so. That it is gone already is no error.
func (c Client) Compact(ctx context.Context, url string, revision int64) error {
	err := c.callPatiently(ctx, url, "kv/compaction", object{"revision": fmt.Sprint(revision), "physical": true}, &struct{}{})
	if refusal := (*Error)(nil); errors.As(err, &refusal) && refusal.Code == codeOutOfRange {
		return nil
	}
	return err
}

// Defragment has a member write its database anew. It answers nothing meanwhile.
func (c Client) Defragment(ctx context.Context, url string) error {
	return c.callPatiently(ctx, url, "maintenance/defragment", struct{}{}, &struct{}{})
}

// Quota reads a member's from its metrics, for one whose Status has none.
func (c Client) Quota(ctx context.Context, url string) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", url, err)
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(io.LimitReader(resp.Body, maxBody)) // One that is cut short has the line or not.
	match := regexp.MustCompile(`(?m)^etcd_server_quota_backend_bytes (\S+)\n`).FindSubmatch(page)
	if match == nil {
		return 0, errors.New(url + " does not tell its quota")
	}
	quota, err := strconv.ParseFloat(string(match[1]), 64)
	return int64(quota), err
}
