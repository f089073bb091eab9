import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { ImapFlow } from 'imapflow';
import { SMTPServer } from 'smtp-server';
import { vi } from 'vitest';

/** For `describe.skipIf(!DOVECOT)`. */
export const DOVECOT = existsSync('/usr/sbin/dovecot') && existsSync('/usr/lib/dovecot/imap');
export const NEEDS_DOVECOT = DOVECOT ? 'on Dovecot' : 'skipped: dovecot-imapd is not installed';

export const PASSWORD = 'the-password-of-every-test-mailbox';

export const addAccount = (admin, input) =>
  admin.run('mutation($input: AddMailAccountInput!) { addMailAccount(input: $input) { id address } }', { input });

export const updateAccount = (admin, id, input) =>
  admin.run(
    'mutation($id: ID!, $input: UpdateMailAccountInput!) { updateMailAccount(id: $id, input: $input) { id } }',
    {
      id,
      input,
    },
  );

export const assignAccount = (admin, agent, accountId) =>
  admin.run('mutation($id: ID!, $accountId: ID) { assignMailAccount(agentId: $id, accountId: $accountId) { id } }', {
    id: agent.id,
    accountId,
  });

export const message = (subject, { from = 'ann@example.org', headers = [], body = 'Hello.' } = {}) =>
  [`From: ${from}`, 'To: desk@example.com', `Subject: ${subject}`, ...headers, '', body, ''].join('\r\n');

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function configuration(folder, ports, settings) {
  const root = process.getuid() === 0;
  const user = root ? 'nobody' : userInfo().username;
  const group = execFileSync('id', ['-gn', user]).toString().trim();
  const unprivileged = `default_internal_user = ${user}\ndefault_internal_group = ${group}\ndefault_login_user = ${user}`;
  return `
    ${root ? '' : unprivileged}
    base_dir = ${folder}/run
    state_dir = ${folder}/state
    log_path = ${folder}/log
    listen = 127.0.0.1
    protocols = imap
    ssl_cert = <${folder}/cert.pem
    ssl_key = <${folder}/key.pem
    auth_mechanisms = plain xoauth2
    auth_failure_delay = 0
    first_valid_uid = 1
    mail_fsync = never
    mail_max_userip_connections = ${settings.connections ?? 10}
    mail_location = maildir:${folder}/mail/%n
    passdb {
      driver = static
      args = password=${PASSWORD}
    }
    userdb {
      driver = static
      args = uid=${user} gid=${group} home=${folder}/mail/%n
    }
    protocol imap {
      rawlog_dir = ${folder}/raw/%n
    }
    service anvil {
      chroot =
      unix_listener anvil-auth-penalty {
        mode = 0
      }
    }
    service imap-login {
      chroot =
      service_count = 0
      inet_listener imap {
        port = ${ports.STARTTLS}
      }
      inet_listener imaps {
        port = ${ports.IMPLICIT}
      }
    }
    namespace inbox {
      inbox = yes
      ${settings.namespace ?? ''}
      ${Object.entries({ Sent: 'Sent', Drafts: 'Drafts', Trash: 'Trash', Attic: 'Trash', Maybe: 'Junk' })
        .map(([name, use]) => `mailbox ${name} {\nauto = create\nspecial_use = \\${use}\n}`)
        .join('\n')}
    }
    ${settings.capabilities ? `imap_capability = ${settings.capabilities}` : ''}
  `;
}

let mailboxes = 0;

/**
 * Dovecot and an SMTP server on loopback, for Checkrein servers from `startGateway`. Any user has a mailbox.
 * `smtp` overrides the options of smtp-server; `received` has what the default `onData` took.
 */
export async function startMail({ smtp = {}, ...settings } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'checkrein-mail-'));
  chmodSync(folder, 0o755);
  const share = (...path) => {
    mkdirSync(join(folder, ...path), { recursive: true });
    chmodSync(join(folder, ...path), 0o777);
    return join(folder, ...path);
  };
  share('mail');
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem';
  const names = ['-subj', '/CN=Test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', [...request.split(' '), ...names], { cwd: folder, stdio: 'ignore' });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name), 'utf8'));

  const [STARTTLS, IMPLICIT] = await Promise.all([freePort(), freePort()]);
  const ports = { STARTTLS, IMPLICIT };
  writeFileSync(join(folder, 'dovecot.conf'), configuration(folder, ports, settings));
  const dovecot = spawn('/usr/sbin/dovecot', ['-F', '-c', join(folder, 'dovecot.conf')], { stdio: 'inherit' });
  const exited = once(dovecot, 'exit');

  const received = [];
  const smtpServer = new SMTPServer({
    key,
    cert,
    authMethods: ['PLAIN', 'XOAUTH2'],
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth: ({ username, password, accessToken }, _, done) =>
      (password ?? accessToken) === PASSWORD ? done(null, { user: username }) : done(new Error('Wrong password')),
    async onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      received.push({ from: envelope.mailFrom.address, to, raw: Buffer.concat(await stream.toArray()).toString() });
      done();
    },
    ...smtp,
  }).on('error', () => {});
  const listening = smtpServer.listen(0, '127.0.0.1');
  await once(listening, 'listening');
  await vi.waitFor(async () => {
    const socket = connect(STARTTLS, '127.0.0.1');
    await once(socket, 'connect');
    socket.destroy();
  }, 20_000);

  /** The input of addMailAccount for a new mailbox. */
  function input() {
    const user = `desk${++mailboxes}`;
    share('raw', user);
    return {
      address: `${user}@example.com`,
      imap: { host: '127.0.0.1', port: IMPLICIT, tls: 'IMPLICIT', user },
      smtp: { host: '127.0.0.1', port: listening.address().port, tls: 'STARTTLS', user },
      password: PASSWORD,
      caCertificate: cert,
    };
  }

  /** Saves an account for a new mailbox, and assigns it to the agents. */
  async function account(admin, agents = [], more = {}) {
    const given = { ...input(), ...more };
    const saved = await addAccount(admin, given);
    for (const agent of agents) await assignAccount(admin, agent, saved.id);
    const { user } = given.imap;

    /** As its owner's mail program would. */
    async function imap(work) {
      const auth = { user, pass: PASSWORD };
      const client = new ImapFlow({
        host: '127.0.0.1',
        port: IMPLICIT,
        secure: true,
        tls: { ca: cert },
        auth,
        logger: false,
      });
      await client.connect();
      return work(client).finally(() => client.close());
    }

    return {
      ...saved,
      input: given,
      imap,
      maildir: (...path) => share('mail', user, ...path),
      /** Gives the message as tools name it. */
      async deliver(source, path = 'INBOX', flags = []) {
        const { uid, uidValidity } = await imap((client) => client.append(path, source, flags));
        return { folder: path, uid, uidValidity: Number(uidValidity) };
      },
      messages: (path = 'INBOX') =>
        imap(async (client) => {
          const { exists } = await client.mailboxOpen(path, { readOnly: true });
          const all = exists ? await client.fetchAll('1:*', { envelope: true, flags: true, source: true }) : [];
          return all.map(({ envelope, flags, source }) => ({
            subject: envelope.subject,
            flags: [...flags].filter((flag) => flag !== '\\Recent'),
            raw: source.toString(),
          }));
        }),
      /** Everything that Dovecot has been sent for this mailbox after signing in. */
      commands: () =>
        readdirSync(join(folder, 'raw', user))
          .filter((name) => name.endsWith('.in'))
          .map((name) => readFileSync(join(folder, 'raw', user, name), 'utf8'))
          .join(''),
    };
  }

  async function stop() {
    dovecot.kill();
    await Promise.all([exited, new Promise((resolve) => smtpServer.close(resolve))]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  return { ports, cert, received, smtpServer, input, account, stop };
}
