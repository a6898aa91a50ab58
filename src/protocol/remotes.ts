/** The address of `origin` in the text of a git config file, or else that of its first remote. */
export function remoteIn(config: string): string | undefined {
  const remotes = new Map<string, string>();
  let remote: string | undefined;
  for (const line of config.split('\n').map((each) => each.trim())) {
    if (line.startsWith('[')) remote = /^\[remote "(.*)"\]/i.exec(line)?.[1];
    const url = /^url\s*=\s*"?([^"]+)/i.exec(line)?.[1];
    if (remote !== undefined && url && !remotes.has(remote)) remotes.set(remote, url);
  }
  return remotes.get('origin') ?? [...remotes.values()][0];
}

/** `host/owner/name`, however the address is spelt, and without its credentials. Nothing for a folder's. */
export function hostedName(url: string): string | undefined {
  if (url.startsWith('file://') || !/^[^/]+:/.test(url)) return undefined;
  // A password may hold any mark, so everything up to the last @ goes.
  const [address = ''] = url.slice(url.lastIndexOf('@') + 1).split(/[?#\s]/);
  const hostAndPath = url.includes('://')
    ? address.replace(/^[\w+.-]+:\/\//, '').replace(/^([^/]+):\d*(?=\/)/, '$1')
    : address.replace(':', '/');
  const parts = hostAndPath.toLowerCase().split('/').filter(Boolean);
  return parts.join('/').replace(/\.git$/, '');
}
