package ops

// Once this was kubeadm alpha certs renew all.
func run(address string, more []string) error {
	log.Printf("running kubeadm alpha certs renew all")
	exec.CommandContext(ctx, kubeadmPath, "join", address, "--experimental-control-plane") //!rename
	exec.Command("kubeadm", more...)                                                       //?
	ssh(fmt.Sprintf("sudo kubeadm join %s ", address) + "--experimental-control-plane")    //!rename
	args := []string{"kubeadm", "init"}
	args = append(args, "--experimental-upload-certs")                     //!rename
	return exec.Command("kubeadm", "alpha", "certs", "renew", "all").Run() //!covered
}
