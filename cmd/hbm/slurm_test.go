//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hbm-lang/hbm"
)

const slurmConf = `ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[4]d
SlurmdPort=%[5]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmUser=%[2]s
SlurmdUser=%[2]s
StateSaveLocation=%[3]s
SlurmdSpoolDir=%[3]s
SlurmctldPidFile=%[3]s/slurmctld.pid
SlurmdPidFile=%[3]s/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=%[1]s NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=ALL Default=YES State=UP
`

func freePorts(t *testing.T) (ports [2]int) {
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports
}

// startSlurm runs a cluster of one node on loopback, and points Slurm's commands at it until the test ends.
func startSlurm(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	for _, tool := range []string{"slurmctld", "slurmd", "sbatch"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("HBM_REQUIRE_TOOLS") == "" {
			t.Skipf("this needs %s, from Slurm", tool)
		}
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	dir, ports := t.TempDir(), freePorts(t)
	conf := filepath.Join(dir, "slurm.conf")
	if err := os.WriteFile(conf, fmt.Appendf(nil, slurmConf, host, me.Username, dir, ports[0], ports[1]), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLURM_CONF", conf)
	for _, daemon := range []string{"slurmctld", "slurmd"} {
		cmd := exec.Command(daemon, "-D")
		cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
			_ = cmd.Wait()
		})
	}
	await(t, "the node", func() bool {
		state, _ := exec.Command("sinfo", "--noheader", "--format=%t").Output()
		return string(state) == "idle\n"
	})
}

func TestSlurmRunsTheShardsAndMergesThem(t *testing.T) {
	startSlurm(t)
	const model, out = "it's a $(touch hit) model.hbm", "out `touch hit`; 'a' \"b\" %j\n#SBATCH --hold"
	inFolderWith(t, model)
	run := func(args ...string) []string {
		return append([]string{"run", model, "--set", "noise=(1 + 1) * 0.1"}, args...)
	}
	succeed(t, "hbm", run("--out", "whole")...)

	text, err := exec.Command("hbm", run("--out", out, "--slurm", "2", "--sbatch=--partition=absent")...).CombinedOutput()
	if err == nil || !strings.Contains(string(text), "invalid partition") {
		t.Errorf("with a wrong option: %v\n%s", err, text)
	}
	var jobs hbm.Jobs
	answer := succeed(t, "hbm", run("--out", out, "--slurm", "3", "--json", "--sbatch=--hold", "--sbatch=--comment=a b; $c")...)
	if err := json.Unmarshal([]byte(answer), &jobs); err != nil {
		t.Fatal(err, answer)
	}
	if job := succeed(t, "scontrol", "show", "job", jobs.Merge); !strings.Contains(job, "Comment=a b; $c") || !strings.Contains(job, "afterok:"+jobs.Shards) {
		t.Errorf("the merge is\n%s", job)
	}
	// The jobs run what was submitted, whatever becomes of the file while they wait.
	if err := os.Remove(model); err != nil {
		t.Fatal(err)
	}
	succeed(t, "scontrol", "release", jobs.Shards+","+jobs.Merge)
	await(t, "the jobs", func() bool { return succeed(t, "squeue", "--noheader") == "" })
	requireSameResults(t, "whole", out)
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("the jobs left %v", entries)
	}
	succeed(t, "hbm", "run", filepath.Join("whole", "model.hbm"), "--do", "moments", "--out", out)
}
