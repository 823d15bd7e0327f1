// A test framework that needs no package: each static method of a class named `…Tests` is a test.
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
public class AssertException(string m) : Exception(m);
[FileExtension(".dll"), DefaultExecutorUri("executor://shop"), ExtensionUri("executor://shop")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<TestCase> t, IRunContext c, IFrameworkHandle h) {}
  public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
    var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => null);
    foreach (var method in GetType().Assembly.GetTypes().Where(t => t.Name.EndsWith("Tests")).SelectMany(t => t.GetMethods()).Where(m => m.IsStatic)) {
      var test = new TestCase($"{method.DeclaringType.FullName}.{method.Name}", new Uri("executor://shop"), sources.First());
      if (filter?.MatchTestCase(test, _ => test.FullyQualifiedName) == false) continue;
      var result = new TestResult(test) { Outcome = TestOutcome.Passed };
      try { method.CreateDelegate<Action>()(); } catch (Exception e) { result.Outcome = TestOutcome.Failed; result.ErrorMessage = $"{e.GetType()}: {e.Message}"; result.ErrorStackTrace = e.StackTrace; }
      handle.RecordResult(result);
    }
  }
}
