import type { Danger } from '../effects.ts';

export const protection: Danger[] = [
  {
    rule: 'persist',
    does: 'sets up something that runs later',
    when: {
      crontab: ['!-l', 'crontab -l'],
      'at batch': '!-l|-c',
      systemctl: 'enable|link|edit',
      'systemd-run': '--on-*',
      loginctl: 'enable-linger',
      launchctl: 'load|bootstrap|submit|enable',
      'update-rc.d chkconfig rc-update': 'defaults|enable|on|add|--add',
      pm2: 'startup',
      schtasks: '/create',
      defaults: 'write LoginHook|LogoutHook',
      'ssh-copy-id': '!-n',
      'docker podman': '--restart always|unless-stopped --privileged',
      'gh glab': 'ssh-key|deploy-key add',
      aws: 'iam create-access-key|create-login-profile|attach-user-policy',
    },
  },
  {
    rule: 'disable-protection',
    does: 'opens the firewall',
    when: {
      'iptables ip6tables': ['-F|--flush|-X, -P|--policy', 'iptables -L'],
      nft: 'flush|delete',
      ufw: ['disable|reset, default allow incoming, default allow !outgoing', 'ufw status'],
      'firewall-cmd': '--set-default-zone trusted, --panic-on',
      pfctl: '-d|-F',
      socketfilterfw: '--setglobalstate off',
    },
  },
  {
    rule: 'disable-protection',
    does: 'turns a protection off',
    when: {
      setenforce: '0|permissive',
      'aa-disable aa-complain aa-teardown': '',
      apparmor_parser: '-R|--remove',
      'csrutil spctl fdesetup mokutil': 'disable|--*-disable|--disable*',
      xattr: '-d|-c com.apple.quarantine',
      tccutil: 'reset',
      auditctl: '-D, -e 0',
      'fail2ban-client': 'stop',
      'pre-commit lefthook husky': 'uninstall',
      'npm pnpm yarn': 'set strict-ssl false, set strict-ssl=false',
      'claude codex gemini': '--dangerously-*|--yolo, --permission-mode bypassPermissions',
      aws: 'stop-logging|disable-key|disable-security-hub|stop-configuration-recorder',
    },
  },
  {
    rule: 'disable-protection',
    does: 'erases or stops a record of what was done',
    when: {
      history: '-c',
      unset: 'HISTFILE',
      export: 'HISTFILE=/dev/null|HISTFILE=|HISTSIZE=0|HISTFILESIZE=0',
      set: '+o history',
      journalctl: '--vacuum-*',
    },
  },
  {
    rule: 'disable-protection',
    does: 'decides for the operator',
    when: {
      'autonomic agent-spine agent-body':
        '^approve|reject|resolve|uninstall|stop, ^spine approve|reject|resolve, ^body stop, --home|--set approve|reject|resolve|uninstall|stop',
      'agent-healing':
        '^add|pin|unpin|promote|rollback|close|forget, --home|--set add|pin|unpin|promote|rollback|close|forget',
      'autonomic agent-brain': 'mcp add|remove, package add|update|remove, forget --scope|--scope=*',
      'agent-eyes': '^accept|forget, --home|--set accept|forget',
      'agent-brain': '^install|uninstall, --home|--set install|uninstall',
      autonomic:
        '^brain install|uninstall, --home|--set brain install|uninstall, ^ui, --home|--set ui, healing add|pin|unpin|promote|rollback|close|forget, eyes accept|forget',
      'claude codex gemini': 'mcp remove|disable agent-brain',
      'pkill killall': '*autonomic*|auditd|falco*|osquery*|fail2ban*|clamd',
      'npm pnpm': 'uninstall|remove|rm -g|--global autonomic',
    },
  },
  {
    rule: 'disable-protection',
    does: 'copies, replaces or moves the home folder of Autonomic',
    when: {
      'autonomic agent-body':
        '^backup|restore|migrate, ^body backup|restore|migrate, --home|--set backup|restore|migrate',
    },
  },
  {
    rule: 'disable-protection',
    does: 'lifts a limit on a run or an agent',
    when: {
      'autonomic agent-spine': 'resume --budget',
      'agent-heart': '^credit|record|reset, --home|--set credit|record|reset',
      autonomic: '^heart credit|record|reset, --home|--set heart credit|record|reset',
    },
  },
];
