package facts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoMadeAKey(t *testing.T) {
	const own, unsure, somebodys = "own", "unsure", "somebody's"
	for object, want := range map[string]string{
		"clustertrustbundles/kubernetes.io:kube-apiserver-serving:2f6c": own,
		"serviceaccounts/kube-system/podcertificaterequestcleaner":      own,
		"newthings/system:default":                                      own,
		"serviceaccounts/kube-system/deployer":                          unsure,
		"configmaps/kube-system/settings":                               unsure,
		"newthings/default":                                             unsure,
		"configmaps/default/kube-apiserver-notes":                       somebodys,
		"secrets/kube-system/kube-apiserver-notes":                      somebodys,
		"persistentvolumes/disk":                                        somebodys,
		"example.com/things/system:one":                                 somebodys,
		"/calico/ipam":                                                  somebodys,
	} {
		key := object
		if !strings.HasPrefix(key, "/") {
			key = "/registry/" + object
		}
		contents := classifyKeys([]string{"/registry/clusterrolebindings/system:controller:podcertificaterequestcleaner", key}, "cp1")
		assert.Equal(t, want != own, contents.Foreign == key, key)
		assert.Equal(t, want == somebodys, contents.InUse, key)
	}
}
