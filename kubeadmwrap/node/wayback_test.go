package node

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func goBackTo(snapshot string) goalCall {
	return func(s *subject) (*Outcome, error) {
		return s.node.EnsureRestore(s.t.Context(), RestoreOptions{From: snapshot, Force: true, WithVersion: true})
	}
}

func TestRestoreWithVersionTakesTheReleaseBack(t *testing.T) {
	for _, stopsAt := range []string{"", "upgrade kube-apiserver"} {
		s := load(t, release, nodetest.Single)
		before, snapshot := s.Files[facts.ManifestPath(facts.APIServer)].Text, s.takeSnapshot()
		s.Time = s.Time.Add(time.Hour)
		if stopsAt == "" {
			s.changes(upgradeWith())
		} else {
			cutAt(t, s, upgradeWith(), stopsAt)
		}
		s.Put(facts.KubeletConfig, s.Files[facts.KubeletConfig].Text+"ofTheNewRelease: true\n")
		assert.Contains(t, s.refuses(goBackTo(snapshot), ErrVersionSkew).Hint, "install the kubeadm v"+release)

		s.Kubeadm, s.Effects = release, nil
		s.changes(goBackTo(snapshot))
		assert.Equal(t, before, s.Files[facts.ManifestPath(facts.APIServer)].Text)
		assert.NotContains(t, s.Files[facts.KubeletConfig].Text, "ofTheNewRelease")
		assert.Empty(t, s.manifestWrites(), "no earlier component may start on the later data")
		assert.Less(t, slices.Index(s.Effects, "write "+facts.HeldPath(facts.Etcd)), slices.Index(s.Effects, "rename "+etcdData))
		assert.Equal(t, "v"+release, s.journal().Version)
		s.holds(goBackTo(snapshot))
	}
}

func TestCutOffWayBackIsFinished(t *testing.T) {
	t.Parallel()
	s := load(t, release, nodetest.Single)
	manifest, snapshot := s.Files[facts.ManifestPath(facts.Scheduler)].Text, s.takeSnapshot()
	s.changes(upgradeWith())
	s.Kubeadm = release
	start := s.Clone()
	for effects := 0; ; effects += 3 {
		s.Recording, s.Effects = start.Clone(), nil
		if !s.CutOff(effects, func() { _, _ = goBackTo(snapshot)(s) }) {
			return
		}
		message := fmt.Sprint("cut off after ", s.Effects[max(0, effects-1):])
		if s.status().Operation != nil {
			assert.Contains(t, s.refuses(renewAll, ErrOperationOpen).Hint, "--with-version")
		}
		s.Time = s.Time.Add(time.Second)
		_, err := goBackTo(snapshot)(s)
		require.NoError(t, err, message)
		require.Equal(t, manifest, s.Files[facts.ManifestPath(facts.Scheduler)].Text, message)
	}
}

func TestPlainRestoreIsNotTakenForTheWayBack(t *testing.T) {
	s := load(t, release, nodetest.Single)
	snapshot := s.takeSnapshot()
	s.changes(upgradeWith())
	s.changes(restoreFrom(snapshot))
	s.Kubeadm = release
	assert.Contains(t, s.refuses(goBackTo(snapshot), ErrVersionSkew).Hint, "--again")
}
