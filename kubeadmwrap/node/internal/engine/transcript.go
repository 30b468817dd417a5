package engine

import (
	"fmt"
	"io"
	"path"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	transcriptDir   = journal.Dir + "/transcripts"
	transcriptsKept = 20
)

// A transcript is the masked log of a run that does something. The zero value keeps nothing.
type transcript struct{ file io.WriteCloser }

func (t transcript) println(words ...any) {
	if t.file != nil {
		fmt.Fprintln(t.file, words...)
	}
}

func (t transcript) end(comment string, err error) {
	if t.file == nil {
		return
	}
	if err != nil {
		comment = err.Error()
	}
	t.println("outcome:", comment)
	_ = t.file.Close()
}

// announce tells of an action. The first one begins the transcript.
func (r *run) announce(action string) {
	if len(r.result.Actions) == 1 {
		r.beginTranscript()
	}
	if r.client.Progress != nil {
		fmt.Fprintln(r.client.Progress, "[kubeadm-shim]", action)
	}
}

func (r *run) beginTranscript() {
	var file io.WriteCloser
	err := r.host.MakePrivateDir(transcriptDir)
	if err == nil {
		file, err = r.host.Append(path.Join(transcriptDir, step.TimeName(r.host.Now())+"-"+r.goal.Name()+".log"))
	}
	if err != nil {
		r.Warn("no transcript is kept: " + err.Error())
		return
	}
	r.transcript = transcript{file}
	step.KeepNewest(r.host, transcriptDir, transcriptsKept, func(string) bool { return true })

	writers := []io.Writer{ignoringErrors{file}}
	if r.client.Progress != nil {
		writers = append(writers, r.client.Progress)
	}
	r.client.Progress = io.MultiWriter(writers...)
}

// ignoringErrors keeps a full disk from cutting off kubeadm's output.
type ignoringErrors struct{ io.Writer }

func (w ignoringErrors) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}
