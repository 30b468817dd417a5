# shellcheck shell=bash
# Chooses the programs of an etcd image. One patch release stands in for every tag of its minor.

# etcd_programs TAG
# Prints the path of etcd, then those of the tools that the real image has. Fetches them on first use.
etcd_programs() {
	case $1 in
	3.4.*) etcd_from_debian ;;
	3.5.*) etcd_from_modules 3.5.21 etcdctl ;;
	3.6.*) etcd_from_modules 3.6.5 etcdctl etcdutl ;;
	3.7.*) etcd_from_modules 3.7.0 etcdctl etcdutl ;;
	*) die "no etcd for the image tag $1: add its minor release to $here/lib/etcd.sh" ;;
	esac
}

# etcd_from_modules VERSION TOOL...
etcd_from_modules() {
	local version=$1 dir=$LAB_CACHE/etcd-$1 tool
	{
		flock 9
		go_tool "$dir/etcd" "go.etcd.io/etcd/server/v3@v$version" >&2
		echo "$dir/etcd"
		for tool in "${@:2}"; do
			go_tool "$dir/$tool" "go.etcd.io/etcd/$tool/v3@v$version" >&2
			echo "$dir/$tool"
		done
	} 9>"$dir.lock"
}

# etcd 3.4 cannot be fetched by its version as a Go module, and Debian 12 has it.
etcd_from_debian() {
	local dir=$LAB_CACHE/etcd-3.4
	{
		flock 9
		debian_tool "$dir/etcd" etcd-server >&2
		debian_tool "$dir/etcdctl" etcd-client >&2
	} 9>"$dir.lock"
	printf '%s\n' "$dir/etcd" "$dir/etcdctl"
}
