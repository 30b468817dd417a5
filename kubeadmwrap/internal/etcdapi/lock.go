package etcdapi

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A Lock is a key that names its holder, and that etcd deletes unless it is claimed again in time.
type Lock struct {
	Key, Holder string
	Life        time.Duration
}

// ErrFull says that etcd has reached its quota, and so grants no lock.
var ErrFull = errors.New("etcd is full")

// Holder returns who has the lock as far as one member knows, or "". It needs no quorum.
func (c Client) Holder(ctx context.Context, url string, lock Lock) (string, error) {
	var answer struct{ KVs []struct{ Value []byte } }
	err := c.call(ctx, url, "kv/range", rangeRequest{Key: []byte(lock.Key), Local: true}, &answer)
	if err != nil || len(answer.KVs) == 0 {
		return "", err
	}
	return string(answer.KVs[0].Value), nil
}

// Claim takes the lock, or keeps it for another Life. It returns false if another holder has it.
func (c Client) Claim(ctx context.Context, url string, lock Lock) (bool, error) {
	var lease struct{ ID string }
	err := c.call(ctx, url, "lease/grant", object{"TTL": int(lock.Life.Seconds())}, &lease)
	if err != nil && strings.Contains(err.Error(), "database space exceeded") { // Its code is also that of "too many requests".
		return false, ErrFull
	}
	if err != nil {
		return false, err
	}

	put := object{"request_put": object{"key": []byte(lock.Key), "value": []byte(lock.Holder), "lease": lease.ID}}
	if kept, err := c.doIf(ctx, url, lock.isOwn(), put); kept || err != nil {
		return kept, err
	}
	isFree := object{"key": []byte(lock.Key), "target": "CREATE", "create_revision": 0}
	return c.doIf(ctx, url, isFree, put)
}

// Release gives the lock up, unless another holder has it by now.
func (c Client) Release(ctx context.Context, url string, lock Lock) error {
	_, err := c.doIf(ctx, url, lock.isOwn(), object{"request_delete_range": object{"key": []byte(lock.Key)}})
	return err
}

type object = map[string]any

func (l Lock) isOwn() object {
	return object{"key": []byte(l.Key), "target": "VALUE", "value": []byte(l.Holder)}
}

// doIf makes a request in one transaction with its condition, and reports whether that held.
func (c Client) doIf(ctx context.Context, url string, condition, request object) (bool, error) {
	var answer struct{ Succeeded bool }
	err := c.call(ctx, url, "kv/txn", object{"compare": []object{condition}, "success": []object{request}}, &answer)
	return answer.Succeeded, err
}
