package etcdapi

import (
	"context"
	"errors"
	"strconv"
)

// An ID identifies a member. The gateway writes it as a decimal string.
type ID uint64

// String returns the ID in hexadecimal, as etcdctl shows it.
func (id ID) String() string { return strconv.FormatUint(uint64(id), 16) }

// A Member is one entry of the member list.
type Member struct {
	ID         ID     `json:"ID,string"`
	Name       string // Empty until it has started once.
	PeerURLs   []string
	ClientURLs []string
	IsLearner  bool
}

// Members returns the member list as one member knows it. It answers without a quorum too.
func (c Client) Members(ctx context.Context, url string) ([]Member, error) {
	var answer struct{ Members []Member }
	if err := c.call(ctx, url, "cluster/member/list", struct{}{}, &answer); err != nil {
		return nil, err
	}
	if len(answer.Members) == 0 {
		return nil, errors.New(url + " lists no member")
	}
	return answer.Members, nil
}

// Status is what a member says of itself.
type Status struct {
	Header struct {
		ID       ID    `json:"member_id,string"`
		Revision int64 `json:",string"`
	}
	Leader  ID `json:",string"` // 0 if it knows of none.
	Version string

	Size   int64    `json:"dbSize,string"`
	InUse  int64    `json:"dbSizeInUse,string"` // 0 before 3.4.
	Quota  int64    `json:"dbSizeQuota,string"` // 0 before 3.6.
	Errors []string // Among them are the alarms of all members, from 3.4 on.
}

// Status asks a member about itself. It answers without a quorum too.
func (c Client) Status(ctx context.Context, url string) (Status, error) {
	var status Status
	err := c.call(ctx, url, "maintenance/status", struct{}{}, &status)
	return status, err
}

type rangeRequest struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	KeysOnly bool   `json:"keys_only"`
	Local    bool   `json:"serializable,omitempty"` // The member answers from its own data, without a quorum too.
}

// ConfirmQuorum makes a read that the member can answer only as part of a quorum.
func (c Client) ConfirmQuorum(ctx context.Context, url string) error {
	return c.call(ctx, url, "kv/range", rangeRequest{Key: []byte("health"), KeysOnly: true}, &struct{}{})
}

// Keys returns the first keys of the database, and whether there are more than limit.
func (c Client) Keys(ctx context.Context, url string, limit int) (keys []string, more bool, err error) {
	var answer struct {
		KVs  []struct{ Key []byte }
		More bool
	}
	everything := rangeRequest{Key: []byte{0}, End: []byte{0}, Limit: limit, KeysOnly: true}
	if err := c.call(ctx, url, "kv/range", everything, &answer); err != nil {
		return nil, false, err
	}
	for _, kv := range answer.KVs {
		keys = append(keys, string(kv.Key))
	}
	return keys, answer.More, nil
}

// Scan visits each key with its value, until visit returns false. It needs no quorum.
func (c Client) Scan(ctx context.Context, url string, visit func(key string, value []byte) bool) error {
	page := rangeRequest{Key: []byte{0}, End: []byte{0}, Limit: 256, Local: true}
	for {
		var answer struct {
			KVs  []struct{ Key, Value []byte }
			More bool
		}
		if err := c.call(ctx, url, "kv/range", page, &answer); err != nil {
			page.Limit /= 8
			if page.Limit == 0 { // The page may have been too large.
				return err
			}
			continue
		}
		for _, kv := range answer.KVs {
			if !visit(string(kv.Key), kv.Value) {
				return nil
			}
			page.Key = append(kv.Key, 0)
		}
		if !answer.More {
			return nil
		}
	}
}

// HandOver asks the leader, which answers at url, to make another member the leader.
func (c Client) HandOver(ctx context.Context, url string, to ID) error {
	request := struct {
		To ID `json:"targetID,string"`
	}{to}
	return c.call(ctx, url, "maintenance/transfer-leadership", request, &struct{}{})
}

// RemoveMember takes a member out of the cluster. One that is gone already is no error.
func (c Client) RemoveMember(ctx context.Context, url string, id ID) error {
	request := struct {
		ID ID `json:"ID,string"`
	}{id}
	err := c.call(ctx, url, "cluster/member/remove", request, &struct{}{})
	var refusal *Error
	if errors.As(err, &refusal) && refusal.Code == codeNotFound {
		return nil
	}
	return err
}
