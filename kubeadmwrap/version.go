package kubeadmwrap

import (
	"context"
	"errors"
	"strings"
)

// VersionInfo is the result of `version`. With `-o short`, only Version is set.
type VersionInfo struct {
	Version   string `json:"version"`
	GitCommit string `json:"git_commit"`
	BuildDate string `json:"build_date"`
	GoVersion string `json:"go_version"`
	Platform  string `json:"platform"`
}

// Version returns what kubeadm says of its own build. Detect is quicker if the version is all you need.
func (c *Client) Version(ctx context.Context) (*VersionInfo, error) {
	return typed[VersionInfo](ctx, c, command("version"))
}

func (o output) versionInfo() (*VersionInfo, error) {
	found, _, err := objects[struct {
		ClientVersion struct{ GitVersion, GitCommit, BuildDate, GoVersion, Platform string }
	}](o.text)
	field := func(name string) string { return between(o.text, name+`:"`, `"`) }
	info := VersionInfo{field("GitVersion"), field("GitCommit"), field("BuildDate"), field("GoVersion"), field("Platform")}
	if len(found) > 0 {
		v := found[0].ClientVersion
		info = VersionInfo{v.GitVersion, v.GitCommit, v.BuildDate, v.GoVersion, v.Platform}
	} else if v, err := parseReported(strings.TrimSpace(o.text)); err == nil {
		info.Version = v.String()
	}
	if info.Version == "" {
		return nil, errors.Join(err, errors.New("it holds no version"))
	}
	return &info, nil
}
