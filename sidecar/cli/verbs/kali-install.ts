import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { Edits } from '../../../kali/install/edits.js';
import { install } from '../../../kali/install/install.js';
import { DEFAULT_SSHD } from '../../../kali/install/sshd-settings.js';
import { makeHostKey } from '../../../kali/service/keys.js';

export function define(command: Command): void {
  command.action(async () => {
    // sshd tests no configuration without a host key, and an image should hold none.
    const folder = mkdtempSync(join(tmpdir(), 'aptl-install-'));
    try {
      await makeHostKey(join(folder, 'key'));
      const sshd = { ...DEFAULT_SSHD, args: ['-h', join(folder, 'key')] };
      await install(new Edits(), [sshd], { users: ['kali'], allowForwarding: false });
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
}
