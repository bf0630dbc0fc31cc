import t from 'tap';
import { checkRecording } from './fixtures/checks.js';
import { needsGuest, recordInGuest } from './fixtures/guest.js';

// Each guest has one processor and a kernel of its own.
t.jobs = 2;

t.test("Debian 12's kernel on x86-64", needsGuest('x64'), async (t) => {
  await checkRecording(t, await recordInGuest(t, 'x64', 'bookworm'), {
    kernel: /^Linux 6\.1\..* x86_64$/,
    arch32: '40000003',
  });
});

t.test("Debian 13's kernel on arm64", needsGuest('arm64'), async (t) => {
  await checkRecording(t, await recordInGuest(t, 'arm64', 'trixie'), {
    kernel: /^Linux 6\.12\..* aarch64$/,
    arch32: '40000028',
  });
});
