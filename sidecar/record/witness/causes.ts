// Why the kernel refuses the witness. One errno has several causes, which this process can tell apart by looking at itself.
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { CaptureError, codeOf } from '../../base/errors.js';
import { auditStatus, type AuditStatus } from '../../linux/kernel.js';
import { argumentsOf, inFirstNamespace } from '../../linux/host.js';
import { isOfWitness } from './auditd.js';

const { EACCES, EINVAL, EIO, ENOSYS, EPERM, EROFS } = constants.errno;
const CAPABILITIES = { SYS_PACCT: 20n, AUDIT_WRITE: 29n, AUDIT_CONTROL: 30n };

const statusField = (pid: number | 'self', name: string): string =>
  new RegExp(`^${name}:\\s*(\\S+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]!;

const lacks = (name: keyof typeof CAPABILITIES): boolean =>
  ((BigInt(`0x${statusField('self', 'CapEff')}`) >> CAPABILITIES[name]) & 1n) === 0n;

const rootless = (facility: string): CaptureError =>
  new CaptureError(
    'rootless',
    `${facility} is out of reach from a user namespace: use a rootful engine without userns-remap`,
  );

const confined = (what: string): CaptureError =>
  new CaptureError(
    'confined',
    `SELinux, AppArmor or seccomp refuses the witness ${what}: start it with label=disable and the engine's default profiles`,
  );

/** A container that has a PID namespace of its own has the witness, or its init, as the first process. */
function wrongPidNamespace(): CaptureError {
  if (argumentsOf(1).includes('witness')) {
    return new CaptureError(
      'own-pid-namespace',
      "the kernel refuses audit control in a container's PID namespace: give the witness the host's (pid: host)",
    );
  }
  return new CaptureError(
    'nested-pid-namespace',
    'this host is itself in a nested PID namespace, as WSL2 and containers are, and the kernel refuses audit control ' +
      'there whatever the settings: run the lab on a Linux host or in a full virtual machine',
  );
}

function auditRefusal(code: string | undefined): CaptureError {
  if (code === 'EPROTONOSUPPORT' || code === 'EAFNOSUPPORT') {
    return new CaptureError(
      'no-kernel-audit',
      'this kernel has no audit: use one with CONFIG_AUDITSYSCALL, booted without audit=0',
    );
  }
  if (!inFirstNamespace('user')) return rootless('audit');
  if (!inFirstNamespace('pid')) return wrongPidNamespace();
  if (code === 'EINVAL' && lacks('AUDIT_WRITE')) {
    return new CaptureError(
      'no-audit-socket',
      "the engine's seccomp filter refuses an audit socket, as Podman's and CRI-O's do: give the witness AUDIT_WRITE",
    );
  }
  if (lacks('AUDIT_CONTROL'))
    return new CaptureError('no-permission', 'the kernel refuses audit control: give the witness AUDIT_CONTROL');
  if (code === 'EPERM' || code === 'EACCES' || code === 'EINVAL') return confined('an audit socket');
  return new CaptureError('audit-unreachable', `the kernel's audit does not answer (${code}): see the kernel's log`);
}

export function readKernel(): AuditStatus {
  try {
    return auditStatus();
  } catch (error) {
    throw auditRefusal(codeOf(error));
  }
}

export function assertMayAccount(): void {
  if (!inFirstNamespace('user')) throw rootless('accounting');
  if (lacks('SYS_PACCT'))
    throw new CaptureError('no-permission', 'the kernel refuses accounting: give the witness SYS_PACCT');
}

/** accton exits with the errno of acct(2). Its words differ between builds, and claim success even then. */
export function accountingRefusal({ code, exitCode }: { code?: string; exitCode?: number }): CaptureError {
  if (code === 'ENOENT')
    return new CaptureError('no-accton', 'accton is not installed: give the witness the acct package');
  if (exitCode === ENOSYS) {
    return new CaptureError(
      'no-kernel-accounting',
      'this kernel has no process accounting: use one with CONFIG_BSD_PROCESS_ACCT_V3',
    );
  }
  if (exitCode === EPERM) return confined('accounting');
  if ([EACCES, EINVAL, EIO, EROFS].includes(exitCode!)) {
    return new CaptureError(
      'memory-unfit',
      "the kernel will not account into the witness's /run: mount a writable tmpfs there",
    );
  }
  return new CaptureError('accton-failed', "accton failed: see the witness's log");
}

/** The spool's lock keeps out only witnesses of the same spool. Another would take the first one's rules and records. */
export function assertOnlyWitness(): void {
  try {
    const { pid } = auditStatus();
    if (!isOfWitness(pid) || Number(statusField(pid, 'PPid')) === process.pid) return;
  } catch {
    return;
  }
  throw new CaptureError(
    'other-spool',
    'a witness with another spool serves this kernel: give every lab on it the same one (APTL_MOUNTS, APTL_SPOOL)',
  );
}
