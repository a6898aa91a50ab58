import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { inflateSync } from 'node:zlib';
import sharp from 'sharp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { descendantsOf } from '../src/platform/process-tree.ts';
import { fateOf, identify, readProc } from '../src/platform/processes.ts';
import { httpServer } from './support/http-server.ts';
import { project, until } from './support/project.ts';

const page = (html) => [200, { 'content-type': 'text/html' }, html];
const pixelAt = async (path, left, top) => [
  ...(await sharp(path).removeAlpha().extract({ left, top, width: 1, height: 1 }).raw().toBuffer()),
];
const browsersOf = (pid) =>
  descendantsOf(pid).filter(
    (each) =>
      /chromium.*--remote-debugging-pipe/.test(readProc(each.pid, 'cmdline')) &&
      !readProc(each.pid, 'cmdline').includes('--type='),
  );

describe('a capture', () => {
  test('gives roles, names, states, boxes and text, with console errors and failed requests', async () => {
    const html = `<title>Form</title><body style="margin: 0">
      <button id="go" disabled style="position: absolute; left: 10px; top: 20px; width: 80px; height: 30px">Go</button>
      <p style="margin-top: 60px">Hello <span hidden>unseen</span></p><label><input type="checkbox" checked> Agree</label><img src="/gone.png" alt="Logo">
      <div id="host"></div><script>host.attachShadow({ mode: 'open' }).innerHTML = '<h2>Inside</h2>';
      console.error('boo'); setTimeout(() => { throw new TypeError('late') }, 100); missing()</script>`;
    const { url } = await httpServer((request) => (request.url === '/' ? page(html) : [404, {}, '']));
    const place = project();
    const shot = await place.json(
      'eyes',
      'capture',
      url.replace('http://', ''),
      '--viewport',
      'Mobile',
      '--out',
      'shots/a.png',
    );
    expect(shot).toMatchObject({
      code: 0,
      title: 'Form',
      width: 390,
      height: 844,
      file: join(place.cwd, 'shots/a.png'),
    });
    expect(await sharp(shot.file).metadata()).toMatchObject({ format: 'png', width: 390 });
    expect(shot.elements.find(({ role }) => role === 'button')).toEqual({
      parent: 0,
      role: 'button',
      name: 'Go',
      text: 'Go',
      states: ['disabled'],
      box: { x: 10, y: 20, width: 80, height: 30 },
      tag: 'button#go',
    });
    expect(
      shot.elements.map(({ role, name, text, states }) => `${role} ${name || text} ${states}`.trim()),
    ).toEqual(
      expect.arrayContaining(['paragraph Hello', 'checkbox Agree checked', 'image Logo', 'heading Inside']),
    );
    expect(shot.console_errors).toEqual([
      'boo',
      'Uncaught ReferenceError: missing is not defined',
      'Uncaught TypeError: late',
    ]);
    expect(shot.failed_requests).toEqual([{ url: `${url}/gone.png`, reason: 'HTTP 404' }]);
  });

  test('takes the whole page or one element, with boxes in pixels of the screenshot', async () => {
    const html = `<body style="margin: 0"><div style="height: 2000px">Top</div>
      <div id="card" style="margin-left: 50px; width: 200px; height: 100px; padding: 10px; background: #00f"><p style="margin: 0; height: 20px; background: #f00">In</p></div>`;
    const { call } = await project().open();
    const whole = await call('eyes.capture', { html, full_page: true });
    expect([whole.width, whole.height, await pixelAt(whole.file, 55, 2005)]).toEqual([
      1280,
      2120,
      [0, 0, 255],
    ]);
    const part = await call('eyes.capture', { html, selector: '#card' });
    expect([part.width, part.height, await pixelAt(part.file, 200, 12)]).toEqual([220, 120, [255, 0, 0]]);
    expect(part.elements.map(({ box }) => box)).toEqual([
      { x: 0, y: 0, width: 220, height: 120 },
      { x: 10, y: 10, width: 200, height: 20 },
    ]);
    const scrolled = await call('eyes.capture', { html, steps: [{ hover: '#card' }] });
    const { box } = scrolled.elements.find(({ text }) => text === 'In');
    expect(await pixelAt(scrolled.file, box.x + 190, box.y + 2)).toEqual([255, 0, 0]);
  });

  test('takes its steps first, waits for what comes late, and stores no secret', async () => {
    const secret = 'hunter2-of-the-shop';
    vi.stubEnv('SHOP_PASSWORD', secret);
    onTestFinished(() => void vi.unstubAllEnvs());
    const form = `<form method="post" action="/in"><input name="user"><input name="key"><select name="plan"><option>Free<option>Paid</select></form>
      <button onclick="setTimeout(() => document.forms[0].submit(), 3000)">Sign in</button>`;
    const inside = `<script>setTimeout(() => document.body.innerHTML = '<h1>Welcome</h1><input type="password" value="abc123xyz">', 9000)</script><body>`;
    const server = await httpServer(({ url }) => page(url === '/in' ? inside : form));
    const place = project();
    const { call } = await place.open();
    const steps = [
      { type: '[name=user]', text: 'ada' },
      { type: '[name=key]', secret: 'SHOP_PASSWORD' },
      { select: 'select', text: 'Paid' },
    ];
    const filled = await call('eyes.capture', { url: server.url, steps });
    const field = filled.elements.find(({ states }) => states.includes('masked'));
    expect(await pixelAt(filled.file, field.box.x + 8, field.box.y + 8)).toEqual([255, 0, 255]);
    const shot = await call('eyes.capture', {
      url: server.url,
      steps: [...steps, { click: 'text=Sign in' }],
      wait_for: 'h1',
    });
    expect(server.requests.find(({ method }) => method === 'POST').body).toBe(
      `user=ada&key=${secret}&plan=Paid`,
    );
    expect(shot.elements.map(({ name, value }) => value ?? name).filter(Boolean)).toEqual(['Welcome']);
    const folder = join(place.home, 'data/eyes/images');
    for (const png of readdirSync(folder).map((name) => readFileSync(join(folder, name))))
      expect(`${inflateSync(png.subarray(png.indexOf('auTM') + 4))}`).toMatch(
        /^(?!.*(hunter2|SHOP_PASSWORD))\{"version":1,/,
      );
  });

  test('leaves out what is masked, in the pixels and in the names around it', async () => {
    const { call } = await project().open();
    const take = async (time, mask) =>
      (
        await call('eyes.capture', {
          html: `<h1>Now: <span style="display: inline-block; width: 200px"><b>${time}</b></span></h1><label for="code">Code <span style="display: inline-block; width: 80px">${time}</span></label><input id="code">`,
          mask,
        })
      ).image;
    const differs = async (mask) =>
      (await call('eyes.diff', { before: await take('10:15', mask), after: await take('11:47', mask) }))
        .changed;
    expect([await differs([]), await differs(['span'])]).toEqual([true, false]);
  });

  const RED = 'width: 100px; height: 40px; background: #f00';
  test.each(
    Object.entries({
      'that is revealed on scrolling': [
        `<div style="height: 3000px"></div><div id="it" style="${RED}; opacity: 0"></div><script>new IntersectionObserver(([seen]) => seen.isIntersecting && setTimeout(() => it.style.opacity = 1, 20)).observe(it)</script>`,
      ],
      'that is drawn only near the viewport': [
        `<div style="content-visibility: auto; margin-top: 4000px"><div id="it" style="${RED}"></div></div>`,
      ],
      'in a pane that scrolls': [
        `<body style="margin: 0; height: 100vh; display: flex; flex-direction: column"><main style="overflow: auto"><div style="height: 1500px"></div><div id="it" style="${RED}"></div></main><footer>End</footer>`,
      ],
      'on a wide page from right to left': [
        `<html dir="rtl"><div id="it" style="${RED}"></div><div style="width: 2000px; height: 5px"></div>`,
        {},
      ],
    }),
  )('finds an element %s', async (_, [html, ...more]) => {
    const { call } = await project().open();
    for (const framing of [{ full_page: true }, { selector: '#it' }, ...more]) {
      const { file, elements } = await call('eyes.capture', { html: `<!doctype html>${html}`, ...framing });
      const { box } = elements.find(({ tag }) => tag === 'div#it');
      expect(await pixelAt(file, box.x + 98, box.y + 38), JSON.stringify(framing)).toEqual([255, 0, 0]);
    }
  });

  test('catches a toast that it is told to wait for', async () => {
    const html = `<button onclick="toast.hidden = false; setTimeout(() => toast.hidden = true, 800)">Save</button><p id="toast" hidden>Saved</p>`;
    const { elements } = await (await project().open()).call('eyes.capture', {
      html,
      steps: [{ click: 'button' }],
      wait_for: '#toast',
    });
    expect(elements.at(-1).text).toBe('Saved');
  });

  test("stills the browser's own progress bar", async () => {
    const { call } = await project().open();
    const take = async () => (await call('eyes.capture', { html: '<progress></progress>' })).image;
    const before = await take();
    for (let again = 0; again < 3; again++)
      expect((await call('eyes.diff', { before, after: await take() })).summary).toBe('Nothing changed');
  });

  test("holds the page's clock, unless it is told to use the real one", async () => {
    const { call } = await project().open();
    const year = async (clock) =>
      (
        await call('eyes.capture', {
          html: '<script>document.write(new Date().getFullYear())</script>',
          clock,
        })
      ).elements[0].text;
    expect([await year('2001-02-03T00:00:00Z'), await year('real')]).toEqual([
      '2001',
      `${new Date().getUTCFullYear()}`,
    ]);
  });
});

test('a page that is unreachable, hangs or lacks an element gets an error that says so, and the browser goes on', async () => {
  const pages = {
    '/': page('<button disabled>Go</button>'),
    '/busy': page('<script>for (;;);</script>'),
    '/tall': page('<div style="height: 50000px">'),
  };
  const { url } = await httpServer((request) =>
    request.url === '/gone' ? [302, { location: closed }, ''] : pages[request.url],
  );
  const socket = createServer().listen(0, '127.0.0.1');
  await once(socket, 'listening');
  const closed = `http://127.0.0.1:${socket.address().port}/`;
  socket.close();
  const { call } = await project().open();
  const failure = (input) =>
    call('eyes.capture', input).then(
      () => 'none',
      ({ code, message }) => `${code}: ${message}`,
    );
  const timeout_ms = 8000;
  const cases = [
    [{ url: closed }, /^page_unreachable: Cannot open .*ECONNREFUSED/],
    [{ url: `${url}/gone` }, /^page_unreachable: Cannot open .*ECONNREFUSED/],
    [
      { url: `${url}/silent`, timeout_ms },
      /^timeout: .* after 8s while loading it. No answer came from .*silent$/,
    ],
    [{ url, wait_for: '#never', timeout_ms }, /^timeout: .* while waiting for #never to be visible/],
    [
      { url, steps: [{ click: 'button' }], timeout_ms },
      /^timeout: .* acting on button, which may be disabled/,
    ],
    [{ url, selector: 'a[' }, /^invalid_input: .*a\[/],
    [{ url, steps: [{ type: 'input' }] }, /^invalid_input: steps.*type takes text/],
    [{ url: `${url}/tall`, full_page: true }, /^invalid_image: The page is 1280x500\d\d, and the limit/],
    [{}, /^invalid_input: Give the page as either url or html/],
  ];
  const seen = await Promise.all(cases.map(([input]) => failure(input)));
  for (const [index, [, expected]] of cases.entries()) expect.soft(seen[index]).toMatch(expected);
  expect(await failure({ url: `${url}/busy`, timeout_ms: 1500 })).toMatch(/^timeout: /);
  expect(await failure({ url })).toBe('none');
});

test.each([
  ['/no/chromium', /eyes.chromium is \/no\/chromium, and there is no such program/],
  ['/bin/false', /\/bin\/false did not start as a Chromium/],
])('with %s for a browser, the error says how to get one', async (path, message) => {
  const { error } = await project({}, { config: `[eyes]\nchromium = "${path}"\n` }).json(
    'eyes',
    'capture',
    '--html',
    'Hi',
  );
  expect(error).toEqual({
    code: 'browser_unavailable',
    message: expect.stringMatching(message),
    hint: expect.stringContaining('apt-get install chromium'),
  });
});

test.each(['chromium', 'chromium-headless-shell'])(
  'a page cannot steer %s to a file or an unlisted host',
  async (browser) => {
    const barred = await httpServer(() => page('Barred'));
    const udp = createSocket('udp4').bind(0, '127.0.0.1');
    const datagrams = [];
    await once(
      udp.on('message', (datagram) => datagrams.push(datagram)),
      'listening',
    );
    onTestFinished(() => void udp.close());
    const server = await httpServer(({ url }) => routes[url] ?? [404, {}, '']);
    const place = project(
      { 'private.txt': 'In the file' },
      { config: `[eyes]\nchromium = "${browser}"\nallowed_hosts = ["${new URL(server.url).host}"]\n` },
    );
    const file = `file://${place.cwd}/private.txt`;
    const routes = {
      '/': page(`<a href="${barred.url}/link">Away</a><img src="${barred.url}/image"><iframe src="${file}"></iframe><object data="${file}"></object>
      <link rel="prefetch" href="${barred.url}/prefetch"><script>
      fetch('${file}').then((answer) => answer.text()).then((text) => document.title = text, () => {});
      navigator.sendBeacon('${barred.url}/beacon'); open('${barred.url}/popup'); new WebSocket('${barred.url.replace('http', 'ws')}');
      new Worker(URL.createObjectURL(new Blob(['fetch("${barred.url}/worker")'])));
      const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:${udp.address().port}' }] });
      peer.createDataChannel(''); peer.setLocalDescription(); location = '${file}'</script>`),
      '/away': [302, { location: barred.url }, ''],
      '/file': [302, { location: file }, ''],
    };
    const { call } = await place.open();
    const shot = await call('eyes.capture', { url: server.url });
    expect(shot).toMatchObject({ url: `${server.url}/`, title: '' });
    expect(shot.failed_requests).toContainEqual({
      url: `${barred.url}/image`,
      reason: expect.stringContaining('not among the allowed hosts'),
    });
    const code = (input) => call('eyes.capture', input).catch((error) => error.code);
    const refused = [
      { url: barred.url },
      { url: `${server.url}/away` },
      { url: server.url, steps: [{ click: 'a' }] },
    ];
    for (const input of refused) expect(await code(input)).toBe('forbidden');
    expect(await code({ url: `${server.url}/file` })).toBe('page_unreachable');
    for (const url of [file, `view-source:${file}`, 'chrome://version', 'private.txt'])
      expect(await code({ url })).toBe('invalid_input');
    expect((await call('eyes.capture', { html: `<script>location = '${file}'</script>` })).url).toBe(
      'about:blank',
    );
    expect([barred.requests, datagrams]).toEqual([[], []]);
  },
);

test('the browser is reused, replaced when it dies, and ends with us', async () => {
  const { child, seen } = project().start(['eyes', 'capture', '--jsonl'], { interactive: true });
  async function capture(count) {
    child.stdin.write('{"html": "Hi"}\n');
    await until(() => seen.stdout.split('\n').length > count);
    return browsersOf(child.pid).map(({ pid }) => pid);
  }
  const first = await capture(1);
  expect(await capture(2)).toEqual(first);
  process.kill(first.at(-1), 'SIGKILL');
  await until(() => readProc(first[0], 'stat') === '');
  expect(await capture(3)).toHaveLength(first.length);
  expect(seen.stdout).not.toContain('"error"');
  const all = descendantsOf(child.pid).flatMap(({ pid }) => identify(pid) ?? []);
  child.kill('SIGKILL');
  await until(() => all.every((each) => fateOf(each) === 'dead'));
});
