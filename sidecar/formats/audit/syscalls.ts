import { digitsAt } from './values.js';

/** Calls added since Linux 5.1 have one number on every architecture. */
const SHARED = `pidfd_send_signal:424 io_uring_setup:425 move_mount:429 clone3:435 openat2:437 fchmodat2:452
  setxattrat:463 removexattrat:466 file_setattr:469`;
const LEGACY_32 = `open:5 creat:8 link:9 unlink:10 execve:11 mknod:14 chmod:15 lchown:16 utime:30 rename:38 mkdir:39
  rmdir:40 symlink:83 truncate:92 ftruncate:93 fchmod:94 fchown:95 socketcall:102 chown:182 truncate64:193
  ftruncate64:194 lchown32:198 fchown32:207 chown32:212 setxattr:226 lsetxattr:227 fsetxattr:228 removexattr:235
  lremovexattr:236 fremovexattr:237 utimensat_time64:412 fork:2 clone:120 vfork:190 mount:21 kill:37 ioctl:54
  chroot:61 ptrace:26 rt_sigqueueinfo:178 tkill:238`;

const X86_64 = `open:2 socket:41 connect:42 accept:43 bind:49 listen:50 execve:59 truncate:76 ftruncate:77 rename:82
  mkdir:83 rmdir:84 creat:85 link:86 unlink:87 symlink:88 chmod:90 fchmod:91 chown:92 fchown:93 lchown:94 utime:132
  mknod:133 setxattr:188 lsetxattr:189 fsetxattr:190 removexattr:197 lremovexattr:198 fremovexattr:199 utimes:235
  openat:257 mkdirat:258 mknodat:259 fchownat:260 futimesat:261 unlinkat:263 renameat:264 linkat:265 symlinkat:266
  fchmodat:268 utimensat:280 fallocate:285 accept4:288 open_by_handle_at:304 renameat2:316 execveat:322
  clone:56 fork:57 vfork:58 ioctl:16 kill:62 pivot_root:155 chroot:161 mount:165 exit_group:231 set_robust_list:273
  memfd_create:319 ptrace:101 rt_sigqueueinfo:129 tkill:200 tgkill:234 rt_tgsigqueueinfo:297 process_vm_writev:311
  sendto:44 sendmsg:46 sendmmsg:307`;
const I386 = `${LEGACY_32} utimes:271 openat:295 mkdirat:296 mknodat:297 fchownat:298 futimesat:299 unlinkat:301
  renameat:302 linkat:303 symlinkat:304 fchmodat:306 utimensat:320 fallocate:324 open_by_handle_at:342 renameat2:353
  execveat:358 socket:359 bind:361 connect:362 listen:363 accept4:364 pivot_root:217 exit_group:252
  set_robust_list:311 memfd_create:356 tgkill:270 rt_tgsigqueueinfo:335 process_vm_writev:348 sendto:369
  sendmsg:370 sendmmsg:345`;
const ARM64 = `setxattr:5 lsetxattr:6 fsetxattr:7 removexattr:14 lremovexattr:15 fremovexattr:16 mknodat:33 mkdirat:34
  unlinkat:35 symlinkat:36 linkat:37 renameat:38 truncate:45 ftruncate:46 fallocate:47 fchmod:52 fchmodat:53 fchownat:54
  fchown:55 openat:56 utimensat:88 socket:198 bind:200 listen:201 accept:202 connect:203 execve:221 accept4:242
  open_by_handle_at:265 renameat2:276 execveat:281 clone:220 ioctl:29 mount:40 pivot_root:41 chroot:51 exit_group:94
  set_robust_list:99 kill:129 memfd_create:279 ptrace:117 tkill:130 tgkill:131 rt_sigqueueinfo:138
  rt_tgsigqueueinfo:240 process_vm_writev:271 sendto:206 sendmsg:211 sendmmsg:269`;
const ARM = `${LEGACY_32} utimes:269 socket:281 bind:282 connect:283 listen:284 accept:285 openat:322 mkdirat:323
  mknodat:324 fchownat:325 futimesat:326 unlinkat:328 renameat:329 linkat:330 symlinkat:331 fchmodat:333 utimensat:348
  fallocate:352 accept4:366 open_by_handle_at:371 renameat2:382 execveat:387 pivot_root:218 exit_group:248
  set_robust_list:338 memfd_create:385 tgkill:268 rt_tgsigqueueinfo:363 process_vm_writev:377 sendto:290
  sendmsg:296 sendmmsg:374`;

function byNumber(list: string): Map<number, string> {
  const numbers = Object.fromEntries(list.split(/\s+/).map((pair) => pair.split(':') as [string, string]));
  // As an object's keys, the names are the very strings of the literals that they are compared with.
  return new Map(Object.entries(numbers).map(([name, number]) => [Number(number), name]));
}

/** By the `arch` field: AUDIT_ARCH_* of linux/audit.h, in hex. */
const TABLES: { arch: string; list: string; names?: Map<number, string> }[] = [
  { arch: 'c000003e', list: X86_64 },
  { arch: 'c00000b7', list: ARM64 },
  { arch: '40000003', list: I386 },
  { arch: '40000028', list: ARM },
];

/** The name of a call that the witness's rules can select, from a SYSCALL record's raw fields. */
export function syscallName(arch = '', number = ''): string | undefined {
  const table = TABLES.find((each) => each.arch === arch);
  return table && (table.names ??= byNumber(`${table.list} ${SHARED}`)).get(digitsAt(number, 0, 10));
}

export const isExecCall = (name: string | undefined): boolean => name === 'execve' || name === 'execveat';

export const SEND_CALLS = ['sendto', 'sendmsg', 'sendmmsg'];

/** What socketcall(2) does, by its first argument. */
export const SOCKET_CALLS = byNumber('socket:1 bind:2 connect:3 listen:4 accept:5 accept4:18');
