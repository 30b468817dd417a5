package procfs

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListenerIsFoundAmongConnections(t *testing.T) {
	for _, bound := range []string{"127.0.0.1:0", ":0"} {
		server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", bound)
		require.NoError(t, err)
		address := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), server.Addr().(*net.TCPAddr).AddrPort().Port())
		for range 50 {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address.String())
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
		}
		found := Listener(address, "another-program")
		require.NotNil(t, found, bound)
		assert.Equal(t, os.Getpid(), found.PID)

		require.NoError(t, server.Close())
		assert.Nil(t, Listener(address, "another-program"), bound)
	}
}
