package locate

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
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
	key := make([]byte, 0, 128)
	for _, n := range [...]int64{int64(st.Dev), int64(st.Ino), st.Size, st.Mtim.Nano(), st.Ctim.Nano()} {
		key = append(strconv.AppendInt(key, n, 10), ' ')
	}
	return string(key)
}

func (c Cache) get(k *Kubeadm) string {
	// The key ties an entry to one program, and the owner shows who wrote it. So whoever could
	// redirect the directory could only make the entry miss.
	fd, err := unix.Open(c.file(k), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if c == "" || err != nil {
		return ""
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || int(st.Uid) != os.Geteuid() || st.Mode&0o022 != 0 {
		return ""
	}
	var entry [256]byte
	n, _ := unix.Read(fd, entry[:])
	version, matches := strings.CutPrefix(string(entry[:max(n, 0)]), key(&k.stat))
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
