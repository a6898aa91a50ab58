import { gitBackend } from './git-backend.ts';
import { httpServer, json } from './http-server.ts';

export const GITHUB_TOKEN = 'the-github-token-51c7';
export const REPOSITORY = 'Codertocat/Hello-World';

export const gitHubError = (status, message, headers = {}) => json(status, { message }, headers);
const NOT_FOUND = gitHubError(404, 'Not Found');

function invalid(body) {
  if (typeof body === 'string' && body.trim() !== '' && body.length <= 65_536) return undefined;
  const errors = [
    { resource: 'IssueComment', code: 'unprocessable', field: 'data', message: 'Body is blank or too long' },
  ];
  return json(422, { message: 'Validation Failed', errors });
}

/**
 * GitHub's REST API for one private repository, and git for those under `gitRoot`. `intercept(request, handle)` may
 * answer in its place. `self` is whose the token is: an app's has no user.
 */
export async function fakeGitHub({ gitRoot = '', self = { login: 'reviewer', type: 'User' } } = {}) {
  const fake = { comments: [], issues: [], writtenAt: [], intercept: undefined };
  let lastId = 9_000_000_000;
  function add(issue, body, user = self) {
    const id = ++lastId;
    const html_url = `https://github.com/${REPOSITORY}/pull/${issue}#issuecomment-${id}`;
    fake.comments.push({ id, issue, body, user, html_url });
    return fake.comments.at(-1);
  }

  function handle({ method, url, headers, body: sent }) {
    if (!headers['user-agent'])
      return gitHubError(403, 'Please make sure your request has a User-Agent header');
    if (headers.authorization !== `Bearer ${GITHUB_TOKEN}`) return gitHubError(401, 'Bad credentials');
    const { pathname, searchParams } = new URL(url, 'http://fake');
    if (pathname === '/user')
      return self.type === 'Bot'
        ? gitHubError(403, 'Resource not accessible by integration')
        : json(200, self);
    const [, path] = new RegExp(`^/repos/${REPOSITORY}/issues(.*)`, 'i').exec(pathname) ?? [];
    const number = Number(/\d+/.exec(path ?? '')?.[0]);
    const size = Math.min(100, Number(searchParams.get('per_page') ?? 30));
    const page = (all) =>
      json(200, all.slice((Number(searchParams.get('page') ?? 1) - 1) * size).slice(0, size));
    const { body } = JSON.parse(sent || '{}');
    const comment = fake.comments.find(({ id }) => id === number);
    if (method !== 'GET') fake.writtenAt.push(Date.now());
    switch (`${method} ${path?.replace(/\d+/, 'N')}`) {
      case 'GET ':
        return page(fake.issues);
      case 'GET /N':
        return ((issue) => (issue ? json(200, issue) : NOT_FOUND))(
          fake.issues.find((each) => each.number === number),
        );
      case 'GET /N/comments':
        return page(fake.comments.filter(({ issue }) => issue === number));
      case 'POST /N/comments':
        return invalid(body) ?? json(201, add(number, body));
      case 'PATCH /comments/N':
        return comment ? (invalid(body) ?? json(200, Object.assign(comment, { body }))) : NOT_FOUND;
      case 'DELETE /comments/N':
        return comment ? fake.comments.splice(fake.comments.indexOf(comment), 1) && [204, {}] : NOT_FOUND;
      default:
        return NOT_FOUND;
    }
  }

  const server = await httpServer((request) => {
    if (request.url.includes('.git/')) return gitBackend(gitRoot, request, `x-access-token:${GITHUB_TOKEN}`);
    return fake.intercept ? fake.intercept(request, () => handle(request)) : handle(request);
  });
  return Object.assign(fake, server, { add });
}
