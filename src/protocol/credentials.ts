import { isWithin } from './paths.ts';

/** In a user's home folder. The guard stops a command that reads one, and the sandbox hides them all. */
export const HOME_CREDENTIALS = `
  .ssh .gnupg .password-store .local/share/keyrings Library/Keychains .config/op .config/sops .config/age
  .aws .azure .oci .kube/config .config/gcloud .config/doctl .config/hcloud .config/rclone .boto .s3cfg .fly
  .terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json .vault-token .databrickscfg
  .docker/config.json .config/containers/auth.json .config/gh .config/hub .config/glab-cli .config/stripe
  .netrc .authinfo .git-credentials .config/git/credentials .pgpass .my.cnf .mylogin.cnf .env .secrets
  .npmrc .yarnrc.yml .pypirc .config/pypoetry/auth.toml .cargo/credentials .cargo/credentials.toml
  .gem/credentials .m2/settings.xml .gradle/gradle.properties .composer/auth.json .config/composer/auth.json
  .cache/huggingface/token .huggingface/token .kaggle .config/github-copilot .claude/.credentials.json
  .codex/auth.json .gemini/oauth_creds.json .bash_history .zsh_history .psql_history .mysql_history
  .mozilla/firefox .config/google-chrome .config/chromium .config/BraveSoftware .bitcoin .ethereum .electrum
  .claude.json .pki .Xauthority Library/Cookies`
  .trim()
  .split(/\s+/);

/** An `env` or header value, as written in a file, that names a secret: `env:TOKEN` or `Bearer env:TOKEN`. */
export const SECRET_REFERENCE = /^(\w+ )?(env:[A-Za-z_]\w*)$/;

/** How the name of a secret ends, as the source of a regular expression. */
export const SECRET_KINDS =
  'SECRETS?|TOKEN|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS|(?:API|ACCESS|PRIVATE|SECRET)[-_ ]?KEY';

/** The guard lets a command read parts of these, but a script that nobody has read gets none. */
const WHOLE_FOLDERS = [
  '.kube',
  '.docker',
  '.mozilla',
  '.autonomic',
  'Library/Application Support/Google/Chrome',
  'Library/Application Support/Firefox',
];

/** Hidden from the sandbox and the file tools, in the user's home folder. */
export const USER_CREDENTIALS = [
  ...WHOLE_FOLDERS,
  ...HOME_CREDENTIALS.filter((path) => !WHOLE_FOLDERS.some((folder) => isWithin(path, folder))),
];

/** Hidden as well. They matter when the user is root. */
export const SYSTEM_CREDENTIALS = [
  '/etc/shadow',
  '/etc/shadow-',
  '/etc/gshadow',
  '/etc/gshadow-',
  '/etc/ssh',
  '/etc/ssl/private',
];

/** The guard and the file tools know these by their path. */
export const SYSTEM_SECRETS =
  /^\/(etc\/(g?shadow|master\.passwd|krb5\.keytab|ssl\/private|ssh\/ssh_host_.*key$|wireguard\/|kubernetes\/admin\.conf|rancher\/k3s\/k3s\.yaml|NetworkManager\/system-connections)|proc\/(?!self\/)[^/]+\/(environ|mem)$|(var\/)?run\/secrets(\/|$))|\/Application Support\/(Google\/Chrome|Firefox|BraveSoftware)/;

/** The name of a file that is not to be shown, wherever it lies. */
export const SECRET_FILE =
  /^\.env(\*|\.(\*|local|prod|stag|live|secret).*)?$|^(id_(rsa|dsa|ecdsa|ed25519|\*)\*?|credentials(\.json)?|service[-_]?account.*\.json)$|^(?!.*(cert|chain|pub|\bca\b)).*\.(pem|key|p12|pfx|kdbx)$/i;
