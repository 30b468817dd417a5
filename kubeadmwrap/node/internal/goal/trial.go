package goal

import (
	"maps"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// trial returns the step that tries a change to etcd or to the API server before either is stopped, if the node can have one.
// It refuses an edit that can be neither tried nor undone, unless the caller forces that.
func (c change) trial(backup string, isForced bool, out *Report) []step.Step {
	s := step.Trial{Files: map[string]string{}, Working: map[string]string{}, Backup: backup}
	for _, component := range []string{facts.Etcd, facts.APIServer} {
		files := c.reconfigure(component).Files
		if len(files) > 0 && c.node.Process(component).Known() { // One that is down has nothing to lose.
			maps.Copy(s.Files, files)
			s.Changing = append(s.Changing, component)
		}
	}
	if err := s.Obstacle(c.node); s.Changing != nil && err != nil {
		out.warn("the change is not tried beforehand: " + err.Error())
		s.Changing = nil
	}
	for _, file := range c.files {
		if slices.Contains(s.Changing, file.Component) && file.working != "" && file.working != file.present {
			s.Working[file.Path] = file.working
		}
	}
	if !isForced {
		out.refuse(c.files.apartFrom(s.Changing).checkWayBack(c.node))
		s.IfSkipped = c.files.checkWayBack(c.node)
	}
	return when(s.Changing != nil, s)
}
