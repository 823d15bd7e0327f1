<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework><IsTestProject>true</IsTestProject><ImplicitUsings>enable</ImplicitUsings><UseAppHost>false</UseAppHost><GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles><NuGetAudit>false</NuGetAudit></PropertyGroup>
  <ItemGroup>
    <Reference Include="$(MSBuildToolsPath)/testhost.dll;$(MSBuildToolsPath)/Microsoft.TestPlatform.C*.dll;$(MSBuildToolsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
  </ItemGroup>
</Project>
