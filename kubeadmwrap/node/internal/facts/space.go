package facts

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// QuotaFlag sets the size of its database at which a member raises the alarm NOSPACE.
const QuotaFlag = "quota-backend-bytes"

// Quota returns that of an etcd with this manifest. It is negative if there is none.
func (m Manifest) Quota() int64 {
	quota, _ := strconv.ParseInt(m.Flag(QuotaFlag), 0, 64) // etcd does not start on what is no number.
	return cmp.Or(quota, 2<<30)
}

// Quota returns that with which a member runs.
func (f *Facts) Quota(m EtcdMember) Fact[int64] {
	return once(f, "quota "+m.ID.String(), func() Fact[int64] {
		switch {
		case m.quota != 0:
			return fact.Known(m.quota)
		case m.Version == "":
			return fact.Unreadable[int64](m.Fault)
		}
		quota, err := f.EtcdClient().OrZero().Quota(f.ctx, m.URL())
		if err != nil {
			return fact.Unreadable[int64](err)
		}
		return fact.Known(quota)
	})
}

// Fits reports whether a database leaves a tenth of a quota free. With less, the alarm would soon be raised again.
func Fits(size, quota int64) bool { return quota < 0 || size < quota-quota/10 }

// Cramped returns the members that are not known to have room.
func (f *Facts) Cramped() EtcdCluster {
	return f.Etcd().OrZero().where(func(m EtcdMember) bool {
		quota, err := f.Quota(m).Get()
		return err != nil || !Fits(m.Size, quota)
	})
}

// Alarms returns those that any member knows of.
func (c EtcdCluster) Alarms() (alarms []etcdapi.Alarm) {
	for _, m := range c {
		for _, alarm := range m.Alarms {
			if !slices.Contains(alarms, alarm) {
				alarms = append(alarms, alarm)
			}
		}
	}
	return alarms
}

// HasAlarm reports whether one of that kind is raised.
func (c EtcdCluster) HasAlarm(kind string) bool {
	return slices.ContainsFunc(c.Alarms(), func(alarm etcdapi.Alarm) bool { return alarm.Kind == kind })
}

// isOnlyFull reports whether this node's member works as well as one can under the alarm NOSPACE.
func (f *Facts) isOnlyFull() bool {
	cluster := f.Etcd().OrZero()
	own, listed := cluster.Own()
	return listed && own.Fault == nil && cluster.HasAlarm(etcdapi.NoSpace) && !cluster.HasAlarm(etcdapi.Corrupt)
}
