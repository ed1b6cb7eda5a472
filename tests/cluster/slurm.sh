#!/usr/bin/env bash
# A one-node Slurm with fake GPUs, for tests. Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
#
#   slurm.sh start DIR             DIR is a new scratch folder
#   slurm.sh run DIR COMMAND...    run a command where the cluster can be reached
#   slurm.sh stop DIR
#
# Everything lives in private network and mount namespaces, so no port is opened and no real Slurm is touched.
set -euo pipefail
action=$1 dir=$(realpath -m "$2") script=$(realpath "$0")
shift 2
node=hpd$(cksum <<<"$dir" | cut -d" " -f1)  # names its cgroups, which two test clusters must not share

inside() { nsenter --target "$(cat "$dir/holder.pid")" --net --mount --wd="$PWD" -- "$@"; }

configure() {
    mkdir -p "$dir"/{etc,state,spool,log,munge,dev}
    chmod 755 "$dir"
    (umask 077 && head -c 1024 /dev/urandom >"$dir/munge/key")
    for number in 0 1; do mknod "$dir/dev/gpu$number" c 1 3; done
    echo "Name=gpu Type=fake File=$dir/dev/gpu[0-1]" >"$dir/etc/gres.conf"
    echo "CgroupPlugin=cgroup/v1" >"$dir/etc/cgroup.conf"
    # With cgroups, as on real clusters, a job's own processes get no SIGTERM before they are killed.
    local tracking=linuxproc
    [[ -w /sys/fs/cgroup/freezer ]] && tracking=cgroup
    cat >"$dir/etc/slurm.conf" <<END
ClusterName=hpdtest
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd.log
ProctrackType=proctrack/$tracking
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=2
MinJobAge=86400
GresTypes=gpu
NodeName=$node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=128000 Gres=gpu:fake:2
PartitionName=cpu Nodes=$node Default=YES
PartitionName=gpu Nodes=$node
END
    printf '127.0.0.1 localhost %s\n' "$(hostname -s)" >"$dir/hosts"
}

case $action in
start)
    configure
    setsid unshare --net --mount bash -c 'echo $$ >"$0/holder.pid"; exec sleep infinity' "$dir" </dev/null &>/dev/null &
    until [[ -s $dir/holder.pid ]]; do kill -0 $! && sleep 0.1; done
    inside "$script" start-daemons "$dir" </dev/null
    ;;
start-daemons)
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo  # getaddrinfo ignores a machine whose only address is 127.0.0.1
    mkdir -p /etc/slurm /run/munge
    mount --bind "$dir/etc" /etc/slurm  # jobs lose SLURM_CONF on their way through Snakemake
    mount --bind "$dir/hosts" /etc/hosts
    mount -t tmpfs -o mode=755 tmpfs /run/munge
    munged --force --key-file="$dir/munge/key" --pid-file="$dir/munged.pid" --log-file="$dir/log/munged.log" \
        --seed-file="$dir/munge/seed"
    slurmctld
    slurmd -N "$node"
    for _ in $(seq 60); do
        [[ $(sinfo --noheader --partition=cpu --format=%T) == idle ]] && exit
        sleep 0.5
    done
    tail "$dir"/log/*.log >&2
    exit 1
    ;;
run)
    exec nsenter --target "$(cat "$dir/holder.pid")" --net --mount --wd="$PWD" -- "$@"
    ;;
stop)
    inside timeout 30 bash -c 'scancel --me; while [[ $(squeue --noheader) ]]; do sleep 0.5; done' || true
    for name in slurmd slurmctld munged holder; do
        [[ -s $dir/$name.pid ]] && kill "$(cat "$dir/$name.pid")" || true
    done
    rmdir /sys/fs/cgroup/freezer/slurm_"$node" 2>/dev/null || true
    ;;
*)
    echo "usage: $0 start|run|stop DIR [COMMAND...]" >&2
    exit 2
    ;;
esac
