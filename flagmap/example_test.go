package flagmap_test

import (
	"fmt"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func ExampleTable_Translate() {
	version, _ := flagmap.ParseVersion("v1.23.5")
	table, _ := flagmap.For(version)

	out, _ := table.Translate([]string{"init", "--experimental-upload-certs"}, flagmap.Options{})
	fmt.Println(out.Args, out.Changes)

	_, err := table.Translate([]string{"reset", "--dry-run"}, flagmap.Options{})
	fmt.Println(err)

	_, err = table.Translate([]string{"kubeadm", "init"}, flagmap.Options{})
	fmt.Println(err)
	// Output:
	// [init --upload-certs] [--experimental-upload-certs -> --upload-certs (removed in 1.16)]
	// cannot be translated for kubeadm v1.23.5: --dry-run: added in 1.24
	// cannot be translated for kubeadm v1.23.5: kubeadm: the arguments begin with the program's name
}
