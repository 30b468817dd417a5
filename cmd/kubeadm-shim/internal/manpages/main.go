// Command manpages writes a man page for each command and goal to the directory that it is given.
// It stands apart from the program, whose start-up the Markdown library would slow down.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIRECTORY")
	}
	root := cli.Tree()
	escapeMarkdown(root)
	header := &doc.GenManHeader{Section: "1", Source: "kubeadm-shim", Manual: "kubeadm-shim manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// escapeMarkdown keeps names such as KUBEADM_SHIM_ from becoming emphasis.
func escapeMarkdown(c *cobra.Command) {
	c.Long = strings.ReplaceAll(c.Long, "_", `\_`)
	for _, sub := range c.Commands() {
		escapeMarkdown(sub)
	}
}
