package kubeadmwrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
)

const (
	detectTimeout = 10 * time.Second
	brokenHint    = "check that it is a working kubeadm; the kubeadm setting names another, and KUBEADM_SHIM_MODE=off passes calls on unread"
)

// Detect finds the real kubeadm and its version.
func (c *Client) Detect(ctx context.Context) (Kubeadm, error) {
	p, err := c.locate()
	if err == nil {
		err = c.detect(ctx, p)
	}
	return p.Kubeadm, maskError(p.masker, err)
}

// locate starts a plan by finding the program that it is for.
func (c *Client) locate() (*Plan, error) {
	if c.Runner != nil {
		return newPlan(Kubeadm{Path: cmp.Or(c.Path, "kubeadm")}), nil
	}
	cache := locate.Cache(c.CacheDir)
	if cache == "" {
		cache = locate.DefaultCache()
	}
	program, err := locate.Find(c.Path, cache)
	switch {
	case errors.Is(err, locate.ErrNotFound):
		return newPlan(Kubeadm{}), &Error{Code: ErrNotFound, Message: err.Error(), Hint: "install kubeadm, or give its path in the kubeadm setting", Err: err}
	case err != nil:
		return newPlan(Kubeadm{}), cannotRun(err)
	}
	p := newPlan(Kubeadm{Path: program.Path})
	p.program = program
	return p, nil
}

func cannotRun(err error) *Error {
	return &Error{Code: ErrCannotRun, Message: "kubeadm cannot be run: " + err.Error(), Hint: "check its permissions, and that it is built for this machine", Err: err}
}

// detect fills in the plan's version.
func (c *Client) detect(ctx context.Context, p *Plan) (err error) {
	if p.program != nil {
		p.Kubeadm.Version, err = parseReported(p.program.Version)
		if err == nil {
			return nil
		}
	}

	asking, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	const question = "version -o short"
	stdout, stderr := &capture{limit: 4096}, &capture{limit: 4096}
	code, err := (&Client{Runner: c.Runner}).start(asking, p, Command{Args: strings.Fields(question), Stdout: stdout, Stderr: stderr})
	call := "`" + p.Kubeadm.Path + " " + question + "`"
	switch {
	case ctx.Err() != nil:
		return Stopped(ctx, "waiting for "+call)
	case asking.Err() != nil:
		return &Error{Code: ErrTimeout, Message: fmt.Sprintf("%s gave no answer in %v", call, detectTimeout), Hint: brokenHint, Retryable: true, Err: asking.Err()}
	case err != nil:
		return err
	case code != 0:
		e := &Error{Code: ErrUnknownVersion, Message: call + " " + howItEnded(code) + lastWords(p.masker.Text(stderr.String())), Hint: brokenHint}
		if code > 128 {
			e.exitCode = code
		}
		return e
	}
	for line := range strings.Lines(stdout.String()) { // A wrapper may print more than the version.
		p.Kubeadm.Version, err = parseReported(strings.TrimSpace(line))
		if err == nil {
			if p.program != nil {
				p.program.Remember(p.Kubeadm.Version.String())
			}
			return nil
		}
	}
	return &Error{Code: ErrUnknownVersion, Message: fmt.Sprintf("%s printed %.80q, which is not a version", call, p.masker.Text(stdout.String())), Hint: brokenHint}
}

var errNoVersion = errors.New("not a version that kubeadm reports")

func parseReported(text string) (flagmap.Version, error) {
	if !strings.HasPrefix(text, "v") {
		return flagmap.Version{}, errNoVersion
	}
	v, err := flagmap.ParseVersion(text)
	if err != nil || !v.HasPatch() {
		return flagmap.Version{}, errNoVersion
	}
	return v, nil
}
