<?php

// Runs before every PHP script that a check starts, and asks PHPUnit and its kin for JUnit XML.

namespace Devgate;

// Wrappers such as `artisan test` start one of these.
const PROGRAM = '~(^|/)((simple-)?phpunit(-[\d.]+)?(\.phar)?|pest|paratest)$~';
const NO_TESTS = '~^(--(version|help|list-.*|migrate-configuration|warm-coverage-cache|init)|-h)$~';
const STOPS = '~--(stop-on-(failure|error|defect)|bail)|stopOn(Failure|Error|Defect)="true"~';

/** @param string[] $arguments */
function option(array $arguments, string $name): ?string
{
    return preg_match("~\\0{$name}[=\\0]([^\\0]+)~", implode("\0", $arguments), $found) ? $found[1] : null;
}

/**
 * By class, since older versions take only one path.
 *
 * @param string[]|null $files
 */
function filter(?array $files): ?string
{
    if (!$files || preg_grep('~(^|/)\w+Test\.php$~', $files, PREG_GREP_INVERT)) {
        return null;
    }
    return '/\b(' . implode('|', preg_replace('~.*/|\.php$~', '', $files)) . ')::/';
}

/** @param string[] $arguments */
function stopsAtFailure(array $arguments): bool
{
    $settings = option($arguments, '(?:-c|--configuration)');
    $files = array_filter([$settings, 'phpunit.xml', 'phpunit.dist.xml', 'phpunit.xml.dist'], function (?string $file): bool {
        return $file !== null && is_file($file);
    });
    return (bool) preg_match(STOPS, implode(' ', $arguments) . ($files ? file_get_contents(reset($files)) : ''));
}

/** The test file that was being read when PHPUnit gave up. It has not declared its class. */
function brokenFile(string $tree): ?string
{
    $files = preg_grep('~^' . preg_quote($tree, '~') . '/(?!(.*/)?vendor/).*Test\.php$~', get_included_files());
    $file = end($files);
    // Pest's files declare none.
    if (!$file || !preg_match('~\bclass\s~', (string) file_get_contents($file))) {
        return null;
    }
    foreach (get_declared_classes() as $class) {
        if ((new \ReflectionClass($class))->getFileName() === $file) {
            return null;
        }
    }
    return substr($file, strlen($tree) + 1);
}

/** @param string[] $arguments */
function adapt(string $folder, array $arguments): void
{
    // This hides the adapter from runners that tests start, and from ParaTest's workers.
    putenv('DEVGATE_TEST_REQUEST');
    unset($_SERVER['DEVGATE_TEST_REQUEST'], $_ENV['DEVGATE_TEST_REQUEST']);
    $request = json_decode((string) file_get_contents("$folder/request.json"), true);
    $name = (int) (microtime(true) * 1000) . '-' . getmypid();
    $write = function ($record) use ($folder, $name): void {
        $line = json_encode($record, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";
        file_put_contents("$folder/records/$name", $line, FILE_APPEND);
    };
    $write('start');

    $dir = (string) getcwd();
    $theirs = option($arguments, '--log-junit');
    $report = $theirs === null ? "$folder/$name.xml" : ($theirs[0] === '/' ? $theirs : "$dir/$theirs");
    $filter = option($arguments, '--filter') === null ? filter($request['files']) : null;
    $added = array_merge($theirs === null ? ['--log-junit', $report] : [], $filter ? ['--filter', $filter] : []);
    $stops = stopsAtFailure($arguments);
    array_splice($arguments, 1, 0, $added);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);

    $pid = getmypid();
    register_shutdown_function(function () use ($request, $write, $report, $dir, $stops, $filter, $pid): void {
        if (getmypid() !== $pid) {
            return;
        }
        $xml = is_file($report) ? (string) file_get_contents($report) : '';
        $failed = (bool) preg_match('~<(failure|error)\b~', $xml);
        $broken = $xml === '' ? brokenFile($request['tree']) : null;
        if ($broken !== null) {
            $write(['result' => ['id' => $broken, 'file' => $broken, 'path' => [], 'outcome' => 'not-loaded']]);
        }
        $write(['report' => ['format' => 'phpunit', 'file' => $report, 'dir' => $dir]]);
        $complete = $xml !== '' && !($stops && $failed);
        $write($complete ? 'end' : 'cut-short');
        if ($complete && ($failed ? $request['keep_going'] : $filter && strpos($xml, '<testcase') === false)) {
            // Last of all, since `exit` keeps later functions from running.
            register_shutdown_function(function (): void {
                exit(0);
            });
        }
    });
}

if (
    getenv('DEVGATE_TEST_REQUEST') === dirname(__DIR__) . '/request.json'
    && preg_match(PROGRAM, $_SERVER['argv'][0] ?? '')
    && !preg_grep(NO_TESTS, $_SERVER['argv'])
) {
    adapt(dirname(__DIR__), $_SERVER['argv']);
}
