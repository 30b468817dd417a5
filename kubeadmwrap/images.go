package kubeadmwrap

import (
	"context"
	"errors"
	"strings"
)

// ImageOptions are the flags of `kubeadm config images list` and `pull`.
type ImageOptions struct {
	Config            string
	KubernetesVersion string
	ImageRepository   string
	ExtraArgs         []string
}

func (o ImageOptions) args(verb string) []string {
	return command("config images "+verb).flag("config", o.Config).flag("kubernetes-version", o.KubernetesVersion).
		flag("image-repository", o.ImageRepository).end(o.ExtraArgs)
}

// Images is the result of `config images list` and `pull`.
type Images struct {
	Images []string `json:"images"`
}

// ListImages returns the images that a control plane needs.
func (c *Client) ListImages(ctx context.Context, opts ImageOptions) (*Images, error) {
	return typed[Images](ctx, c, opts.args("list"))
}

// PullImages pulls the images that a control plane needs.
func (c *Client) PullImages(ctx context.Context, opts ImageOptions) (*Images, error) {
	return typed[Images](ctx, c, opts.args("pull"))
}

func (o output) images() (*Images, error) {
	found, structured, err := objects[Images](o.text)
	if structured && len(found) > 0 {
		return &found[0], err
	}
	result := &Images{}
	for line := range strings.Lines(o.text) {
		if image := strings.TrimSpace(strings.TrimPrefix(line, "[config/images] Pulled ")); strings.Contains(image, ":") && !strings.Contains(image, " ") {
			result.Images = append(result.Images, image)
		}
	}
	if result.Images == nil {
		return nil, errors.New("it names no image")
	}
	return result, nil
}
