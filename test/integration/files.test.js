import t from 'tap';
import { needs, startLab } from '../fixtures/lab.js';
import { perl, recordScript } from '../fixtures/timeline.js';

const TMPFILE = 0x400000 | (process.arch === 'x64' ? 0x10000 : 0x4000);
/** Deeper than a walk keeps descriptors for, with a branch at each level. */
const TREE =
  'for d in a a/b a/b/c a/b/c/d a/b/c/d/e a/b/c/d/e/f a/b/c/d/e/f/g a/b/c/d/e/f/g/h; do mkdir -p $d/{x,y/z,empty}; touch $d/{f1,x/f2,y/z/f3}; done';

t.test('changes to the whole file system', needs('lab'), async (t) => {
  const lab = await startLab(t);
  const has = (t, changes, expected) =>
    t.strictSame(
      expected.filter((text) => !changes.includes(text)),
      [],
      undefined,
      { changes },
    );
  const MISSED = /--path may have missed/;

  await t.test('leave out the null device, and nothing that only has its name', async (t) => {
    const { changes, recorded } = await recordScript(
      t,
      lab,
      `for j in 1 2 3 4; do for i in {1..20000}; do echo >/dev/null; done & done; wait; find /usr /etc >/dev/null 2>&1 || id >/dev/zero
      mkdir -p /tmp/jail/dev; sudo ${perl('chroot "/tmp/jail"; open F, ">", "/dev/null"; open F, ">>", "/dev/null"')}
      ln -s /tmp/jail/dev/null /tmp/null; sudo sh -c 'echo > /tmp/null'; echo > /dev/urandom`,
    );
    t.strictSame(
      changes.filter((text) => /null|zero|random|tty/.test(text) && !text.startsWith('symlink')),
      ['create /tmp/jail/dev/null', 'write /tmp/jail/dev/null', 'write /tmp/null', 'write /dev/urandom'],
    );
    t.notMatch(await recorded.ausearch(), /nscd|comm=find .*key=aptl_dir/);
  });

  // Each script's session is read alone.
  t.jobs = 3;

  t.test('are recorded in any folder', async (t) => {
    const paths = ['/dev/shm/a', '/var/tmp/a', '/usr/local/bin/a', '/opt/aptl-capture/a'];
    const { changes } = await recordScript(
      t,
      lab,
      `sudo tee ${paths.join(' ')} </dev/null; sudo cp /bin/bash /usr/local/bin/b; sudo chmod u+s /usr/local/bin/b
      sudo chown 1:2 /var/tmp/a; mkfifo /var/tmp/fifo; cd /var/tmp; echo > ../../tmp/up`,
    );
    has(t, changes, [
      ...[...paths, '/usr/local/bin/b', '/tmp/up'].map((path) => `create ${path}`),
      'chmod /usr/local/bin/b to 4755',
      'chown /var/tmp/a to 1:2',
      'mknod /var/tmp/fifo',
    ]);
  });

  t.test('are told by what an open does', async (t) => {
    const code = `chdir "/tmp"; call(openat, -100, "t1", 0x200); call(openat, -100, "c1", 0x40, 04755);
      call(openat2, -100, "t2", pack("Q3", 0x200), 24); call(openat2, -100, "c2", pack("Q3", 0x40, 0600), 24);
      call(openat2, -100, "/etc/passwd", pack("Q3"), 24); call(openat, -100, "t1", 0x40, 0);
      $f = call(openat, -100, "/var/tmp", ${TMPFILE | 1}, 0600); call(linkat, -100, "/proc/self/fd/$f", -100, "named", 0x400);
      $p = "\\0" x 120; syscall $n{io_uring_setup}, 1, $p`;
    await lab.ssh('echo > /tmp/t1; echo > /tmp/t2');
    const { changes } = await recordScript(t, lab, perl(code));
    t.match(changes, [
      'truncate /tmp/t1',
      'create /tmp/c1 with mode 4755',
      'truncate /tmp/t2',
      'create /tmp/c2',
      'create /var/tmp/?, with no name yet',
      /^link .* -> \/tmp\/named$/,
      /^io_uring set up/,
    ]);
    t.equal(changes.length, 7);
  });

  t.test('have whole paths through descriptors', async (t) => {
    await lab.ssh(`cd /tmp; mkdir -p out src/sub dir/in; touch x one src/sub/f dir/in/{f,g}; tar cf a.tar src`);
    const code = `$d = call(openat, -100, "/tmp/dir", 0); $in = call(openat, $d, "in", 0); call(mkdirat, $in, "new", 0700);
      call(fchmodat, $in, "f", 0640); call(unlinkat, $in, "g", 0);
      open F, "+<", "/tmp/dir/in/f"; chmod 0600, *F; chown -1, 0 + $(, *F; truncate F, 0; utime 1, 1, *F;
      call(fallocate, fileno F, 0, 0, 9); call(fsetxattr, fileno F, "user.a", "b", 1, 0)`;
    const { changes, find } = await recordScript(
      t,
      lab,
      `cd /tmp; sudo cp x /etc/; mv one out/; cp -r src copy; rsync -a src/ synced; ${perl(code)}; cd /; tar -C /tmp/out -xf /tmp/a.tar`,
    );
    has(t, changes, [
      'create /etc/x',
      'rename /tmp/one -> /tmp/out/one',
      'create /tmp/copy/sub/f',
      'create /tmp/out/src/sub/f',
      'touch /tmp/out/src/sub/f',
      'touch /tmp/out/src/sub',
      'mkdir /tmp/dir/in/new',
      'delete /tmp/dir/in/g',
      ...['0640', '0600'].map((mode) => `chmod /tmp/dir/in/f to ${mode}`),
      ...['truncate', 'touch', 'allocate', 'xattr'].map((action) => `${action} /tmp/dir/in/f`),
    ]);
    t.match(changes.join('\n'), /^rename \/tmp\/synced\/sub\/\.f\.\w+ -> \/tmp\/synced\/sub\/f$/m);
    t.match(changes.join('\n'), /^chown \/tmp\/dir\/in\/f to :\d+$/m);
    t.notMatch(changes.join('\n'), /\?|had open/);
    t.match((await find('/etc')).rows, [{ text: 'create /etc/x' }]);
  });

  for (const sudo of ['', 'sudo']) {
    t.test(`have whole paths in a walk of an older tree${sudo && ', by root'}`, async (t) => {
      const top = `/var/tmp/tree${sudo}`;
      const made = await lab.ssh(`${sudo} bash -c 'mkdir ${top}; cd ${top}; ${TREE}; find ${top}'`);
      const all = made.stdout.trim().split('\n').sort();
      const some = all.filter((path) => path.endsWith('f3'));
      const rest = all.filter((path) => !some.includes(path));
      const walks = [
        [`find ${top} -name f3 -delete`, some],
        [`chown -R $(${sudo} id -u) ${top}`, rest],
        [`chmod -R go-w ${top}`, rest],
        [`rm -r ${top}`, rest],
      ];
      const { rows } = await recordScript(t, lab, walks.map(([command]) => `${sudo} ${command}`).join('; '));
      for (const [command, expected] of walks) {
        const own = rows.filter(({ kind, actor }) => kind === 'file' && actor.command.startsWith(command.slice(0, 5)));
        t.strictSame(own.flatMap(({ paths }) => paths).sort(), expected, command);
      }
    });
  }

  t.test('are found through links and a chroot', async (t) => {
    const chrooted = perl('chroot "/etc"; chdir "/"; open F, ">>", "/hosts"; fork ? wait : open F, ">>", "hosts"');
    const { find } = await recordScript(
      t,
      lab,
      `cd /tmp; ln -s /etc/hosts soft; ln -s ../etc via; sudo ln /etc/hosts hard
      sudo sh -c 'echo >> soft; echo >> via/hosts; echo >> hard'; sudo ${chrooted}`,
    );
    t.strictSame(
      (await find('/etc/hosts')).rows.map(({ text }) => text).filter((text) => text.startsWith('write')),
      ['/tmp/soft', '/tmp/via/hosts', '/tmp/hard', '/etc/hosts', '/etc/hosts'].map((path) => `write ${path}`),
    );
  });

  t.test('are never missed in silence', async (t) => {
    await lab.ssh('ln -s /etc/hosts /tmp/old-soft; sudo ln /etc/hosts /tmp/old-hard');
    const scripts = {
      'an older link': "sudo sh -c 'echo >> /tmp/old-soft'",
      'an older link, and then the name itself': "sudo sh -c 'echo >> /tmp/old-hard; echo >> /etc/hosts'",
      'a number that a redirection had used': `sudo sh -c 'exec 3> /tmp/log 3>&-; exec "$@"' - ${perl('open F, "/etc/hosts"; utime undef, undef, *F')}; sudo touch /etc/hosts`,
      'a file that was opened for reading': `sudo ${perl('open F, "/etc/hosts"; chmod 0644, *F')}`,
    };
    for (const [name, script] of Object.entries(scripts)) {
      await t.test(name, async (t) => {
        const { changes, find } = await recordScript(t, lab, script);
        t.not(changes.length, 0);
        t.match((await find('/etc/hosts')).stderr, MISSED);
      });
    }
    await t.test('a link to a file that is not there', async (t) => {
      const { find } = await recordScript(t, lab, "ln -s /etc/new /tmp/dangling; sudo sh -c 'echo > /tmp/dangling'");
      t.match((await find('/etc/new')).rows, [{ text: /^create/ }]);
    });
    await t.test('and a whole answer has no warning', async (t) => {
      const { find } = await recordScript(t, lab, 'echo > /tmp/p; sudo cp /tmp/p /etc/; touch /tmp/q');
      t.match(await find('/etc'), { rows: { length: 1 }, stderr: /^$/ });
    });
  });

  t.test("leave out the opening of a session's terminal, but not a write to one", async (t) => {
    const { changes } = await recordScript(t, lab, 'echo > /dev/tty; echo > $(tty)', { pty: true });
    t.match(changes.join(), /^write \/dev\/pts\/\d+$/);
  });
});
