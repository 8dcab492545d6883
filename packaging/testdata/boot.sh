#!/bin/sh
# boot.sh DIR NAME TRANSFER BACKUPS VARIABLE=VALUE runs as the first process of new namespaces, and becomes that machine's systemd.
# The machine has the host's programs under an overlay, so nothing that it installs reaches the host, and it cannot see the checkout.
set -eu
[ $$ = 1 ] || { echo "boot.sh needs namespaces of its own" >&2; exit 1; }
mount --make-rprivate /
umask 022
mkdir "$1/root" "$1/changes"
mount -t tmpfs tmpfs "$1/changes"
mount --bind "$1/root" "$1/root"
cd "$1/root"

for dir in usr etc var/lib/dpkg; do
	mkdir -p "$dir" "../changes/$dir/upper" "../changes/$dir/work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$1/changes/$dir/upper,workdir=$1/changes/$dir/work" "$dir"
done
for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$dir"; done
mkdir -p proc sys dev run root home tmp var/tmp var/log media/transfer var/backups/folkmoot
chmod 1777 tmp var/tmp
mount --bind "$3" media/transfer
mount --bind "$4" var/backups/folkmoot
for dir in run dev usr/local etc/systemd; do mount -t tmpfs -o mode=755 tmpfs "$dir"; done

# The kernel is shared, so its settings are read-only, and of the host's services only the journal starts.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
rm -rf usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators
mkdir -p etc/systemd/system/sysinit.target.wants
ln -s /usr/lib/systemd/system/systemd-journald.service etc/systemd/system/sysinit.target.wants/
ln -s /dev/null etc/systemd/system/systemd-journald-audit.socket
printf '[Journal]\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf
: >var/lib/dpkg/triggers/File

for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

rm -f etc/hostname etc/hosts etc/resolv.conf etc/machine-id etc/fstab
echo "$2" >etc/hostname
tr -d - </proc/sys/kernel/random/uuid >etc/machine-id

pivot_root . root
umount -l /root
exec env -i container=test "$5" setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-audit_control,-audit_read \
	/usr/lib/systemd/systemd --unit=multi-user.target
