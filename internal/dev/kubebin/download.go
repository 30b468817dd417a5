package kubebin

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const officialDownloads = "https://dl.k8s.io/release"

var errChecksum = errors.New("has another checksum")

func downloadAll(release string, programs []string, downloads string) error {
	for _, program := range programs {
		fmt.Fprintf(os.Stderr, "Downloading %s %s\n", program, release)
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", downloads, release, runtime.GOARCH, program)
		if err := download(url, filepath.Join(Dir(release), program)); err != nil {
			return err
		}
	}
	return nil
}

// download saves the program at url as path, if it has the checksum published beside it.
func download(url, path string) error {
	published, err := fetch(url + ".sha256")
	if err != nil {
		return err
	}
	program, err := fetch(url)
	if err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(string(published)), " ")
	if sum := sha256.Sum256(program); hex.EncodeToString(sum[:]) != want {
		return fmt.Errorf("%s %w: %x, not the published %s", url, errChecksum, sum, want)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".part", program, 0o755); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func fetch(url string) ([]byte, error) {
	resp, err := (&http.Client{Timeout: 10 * time.Minute}).Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
