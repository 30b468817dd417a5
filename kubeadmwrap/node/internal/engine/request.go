package engine

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// readRequest reads the caller's arguments and config file, and sets the client up for them.
func (r *run) readRequest() error {
	args := r.goal.Args()
	if call := cmdline.Parse(args); call.Has("rootfs", "help") || strings.Contains(call.Command.Path, " phase") {
		return failure.Usage("ensure takes no phase, --rootfs or --help of kubeadm's", "run that as `kubeadm-shim "+args[0]+" ...`")
	}
	r.client.ReadConfig = r.configReader()
	r.client.Stdin = nil // No goal prompts.

	if r.client.Mode == kubeadmwrap.ModeStrict && args != nil {
		strict := r.client
		strict.OnPlan = nil
		if _, err := strict.Plan(r.ctx, args...); err != nil {
			return err
		}
	}
	r.client.Mode = kubeadmwrap.ModeTranslate
	r.client.SecretsInConfig = true

	settings, err := configfile.ReadSettings(args, configfile.Options{ReadFile: r.client.ReadConfig})
	if err != nil {
		return failure.Usage("--config: "+err.Error(), "check the path")
	}
	if path := cmdline.Parse(args).Get("config"); path != "" {
		r.request.Config, _ = r.client.ReadConfig(path) // It has just been read.
	}
	r.request.Args = args
	r.request.Settings = settings
	r.request.Endpoint = r.client.ControlPlaneEndpoint
	r.request.Environ = slices.Concat(os.Environ(), r.client.Env)
	r.request.WorkDir, _ = os.Getwd() // Without one, no relative path exists either.
	r.result.Kubeadm, r.request.KubeadmErr = r.client.Detect(r.ctx)
	r.request.Kubeadm = r.result.Kubeadm.Version
	r.test = r.test || settings.On("dry-run")
	return nil
}

// configReader reads the config file once, since it may be a pipe.
func (r *run) configReader() func(string) ([]byte, error) {
	path := cmdline.Parse(r.goal.Args()).Get("config")
	callers := r.client.ReadConfig
	stdin := r.client.Stdin
	read := sync.OnceValues(func() ([]byte, error) {
		switch {
		case callers != nil:
			return callers(path)
		case path == "/dev/stdin" && stdin != nil:
			return io.ReadAll(io.LimitReader(stdin, configfile.MaxSize+1))
		}
		file, err := r.host.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, configfile.MaxSize+1))
	})
	return func(string) ([]byte, error) { return read() }
}
