#!/usr/bin/env bash
# Start a one-node Slurm, run a command beside it, and stop it:  with-slurm.sh COMMAND [ARGUMENT...]
# Needs root, and from Debian: slurmctld slurmd slurm-client munge iproute2.
set -euo pipefail

conf=/etc/slurm/slurm.conf # the job-step plugin reads it from nowhere else

if [[ -e $conf || -L $conf ]]; then
    echo "$conf exists, and this script never replaces a Slurm configuration." >&2
    echo "If it is a link that a killed run of this script left, remove it." >&2
    exit 2
fi
if ((EUID != 0)) || ! hash slurmctld slurmd munged ip; then
    echo "This needs root, and: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
    exit 2
fi

# A network of its own that has only loopback, so that no daemon or job step can be reached from outside.
if [[ ${1:-} != --isolated ]]; then
    exec unshare --net bash "$0" --isolated "$@"
fi
shift
ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, Slurm resolves no name at all

state=$(mktemp -d /tmp/slurm.XXXXXX)
chmod 755 "$state" # munged insists
daemons=()

stop() {
    trap '' INT TERM
    if ((${#daemons[@]} == 3)); then
        timeout 20 scancel --me || true
        for _ in {1..20}; do
            [[ -n $(timeout 5 squeue --noheader) ]] || break
            sleep 0.5
        done
    fi
    if ((${#daemons[@]})); then
        kill "${daemons[@]}" 2>/dev/null || true
        wait "${daemons[@]}" || true
    fi
    if [[ $(readlink $conf) == "$state/slurm.conf" ]]; then rm $conf; fi
    rm -rf "$state"
}
trap stop EXIT

host=$(hostname -s)
cat >"$state/slurm.conf" <<END
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
MinJobAge=600
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MailProg=/bin/true
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=short Nodes=ALL MaxTime=8 MaxMemPerNode=900 State=UP
PartitionName=urgent Nodes=ALL PriorityTier=10 MaxTime=INFINITE State=UP
END
mkdir -p "$state/controller" "$state/node" "$(dirname $conf)"
ln -s "$state/slurm.conf" $conf

mungekey --create --keyfile "$state/munge.key"
munged --foreground --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" &>"$state/munged.log" &
daemons+=($!)
for _ in {1..50}; do [[ -S $state/munge.socket ]] || sleep 0.1; done
slurmctld -D &>"$state/slurmctld.log" &
daemons+=($!)
slurmd -D &>"$state/slurmd.log" &
daemons+=($!)

for _ in {1..30}; do
    if [[ $(sinfo --noheader --partition main --format %T 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start:" >&2
tail "$state"/*.log >&2
exit 1
