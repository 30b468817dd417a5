package locate

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
)

// A Cache is a private directory with one small file for each path at which a kubeadm was found.
// Whatever is wrong with it costs only the time of asking kubeadm again.
type Cache string

// DefaultCache returns this user's cache. For root it does not depend on the environment.
func DefaultCache() Cache {
	if os.Geteuid() == 0 {
		return "/var/cache/kubeadm-shim"
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return Cache(filepath.Join(dir, "kubeadm-shim"))
}

func (c Cache) file(k *Kubeadm) string {
	return string(c) + "/version" + strings.ReplaceAll(k.Path, "/", "%")
}

// key changes whenever the file is replaced or written to.
func key(st *unix.Stat_t) string {
	return fmt.Sprintf("%d %d %d %d %d ", st.Dev, st.Ino, st.Size, st.Mtim.Nano(), st.Ctim.Nano())
}

func (c Cache) get(k *Kubeadm) string {
	// The key ties an entry to one program, and the owner shows who wrote it. So whoever could
	// redirect the directory could only make the entry miss.
	file, err := os.OpenFile(c.file(k), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if c == "" || err != nil {
		return ""
	}
	defer file.Close()
	var st unix.Stat_t
	if unix.Fstat(int(file.Fd()), &st) != nil || int(st.Uid) != os.Geteuid() || st.Mode&0o022 != 0 {
		return ""
	}
	entry, _ := io.ReadAll(io.LimitReader(file, 256))
	version, matches := strings.CutPrefix(string(entry), key(&k.stat))
	version, whole := strings.CutSuffix(version, "\n")
	if !matches || !whole {
		return ""
	}
	return version
}

// Remember caches the version that the program has just reported, unless it could report another
// without its file changing.
func (k *Kubeadm) Remember(version string) {
	var now unix.Stat_t
	if k.cache == "" || unix.Stat(k.Path, &now) != nil || key(&now) != key(&k.stat) || !isBinary(k.Path) || k.isLauncher() {
		return
	}
	_ = private.WriteFile(k.cache.file(k), []byte(key(&k.stat)+version+"\n"), false)
}

func isBinary(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [4]byte
	_, err = io.ReadFull(f, magic[:])
	return err == nil && string(magic[:]) == "\x7fELF"
}
