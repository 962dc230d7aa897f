AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: weir, which moves records between APIs, databases and files

Parameters:
  MemoryMb:
    Description: Memory of each function. Lambda gives one vCPU for every 1769 MB.
    Type: Number
    Default: 1769
    MinValue: 256
    MaxValue: 10240
  SegmentKb:
    Description: Size at which extract closes a segment. One transform takes one segment.
    Type: Number
    Default: 8192
    MinValue: 1
    MaxValue: 65536
  RoundSegments:
    Description: Most segments that are extracted before they are transformed and loaded.
    Type: Number
    Default: 32
    MinValue: 1
    MaxValue: 40
  ExecutionRounds:
    Description: Rounds after which a run moves to a new execution.
    Type: Number
    Default: 40
    MinValue: 1
    # A round of 40 segments adds 298 events to a history that may hold 25,000.
    # The rest is room for retries.
    MaxValue: 60
  LogRetentionDays:
    Description: How long the functions' logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
  SubnetIds:
    Description: Private subnets for the functions that reach sources and sinks. Empty means no VPC.
    Type: CommaDelimitedList
    Default: ""
  SecurityGroupIds:
    Description: Security groups for those functions. Required with SubnetIds.
    Type: CommaDelimitedList
    Default: ""

Conditions:
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [x86_64]
    Handler: bootstrap
    Timeout: 900
    MemorySize: !Ref MemoryMb
    LoggingConfig:
      LogGroup: !Ref LogGroup
    Environment:
      Variables:
        WEIR_TABLE: !Ref Table
        WEIR_BUCKET: !Ref Bucket
        WEIR_SECRETS_PREFIX: !Sub weir/${AWS::StackName}
        WEIR_SEGMENT_KB: !Ref SegmentKb
        WEIR_ROUND_SEGMENTS: !Ref RoundSegments
        WEIR_EXECUTION_ROUNDS: !Ref ExecutionRounds

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      SSESpecification:
        SSEEnabled: true

  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault:
              SSEAlgorithm: AES256
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Id: ExpireStagedData
            Status: Enabled
            Prefix: staged/
            # A run can be continued for 7 days.
            ExpirationInDays: 8
          - Id: ExpireRejectedRows
            Status: Enabled
            Prefix: kept/
            # They are kept for 30 days after their run has ended. This is for a stack that runs nothing more.
            ExpirationInDays: 38

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: RequireTls
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - !GetAtt Bucket.Arn
              - !Sub ${Bucket.Arn}/*
            Condition:
              Bool:
                aws:SecureTransport: "false"

  # One group for all the functions, so that one search finds a whole run.
  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /weir/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  StagePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What every weir function needs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !GetAtt LogGroup.Arn
          - Effect: Allow
            Action: ["dynamodb:GetItem", "dynamodb:PutItem"]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: ["s3:GetObject", "s3:DeleteObject"]
            Resource: !Sub ${Bucket.Arn}/staged/*
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              - !Sub ${Bucket.Arn}/kept/*
              - !Sub ${Bucket.Arn}/watermarks/*
              - !Sub ${Bucket.Arn}/datasets/*
          # Without this, S3 answers 403 for a key that is merely missing.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:weir/${AWS::StackName}/*

  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      Description: Lets Lambda attach a weir function to a VPC
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          # Lambda needs those on every resource. Only calls from a function's own code
          # carry this key, so the code gets none of them.
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              "Null":
                lambda:SourceFunctionArn: "false"

  ScheduleFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Starts a run, continues one, or moves one to a new execution
      CodeUri: ../target/lambda/weir-schedule
      Role: !GetAtt ScheduleRole.Arn
      Environment:
        Variables:
          # Spelt out, because the machine refers to this function and a Ref would be a cycle.
          WEIR_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-run

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Ref StagePolicy
      Policies:
        - PolicyName: schedule
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${Bucket.Arn}/staged/*", !Sub "${Bucket.Arn}/kept/*"]
              # It sets a watermark, and tells a callback that an earlier run still owes, which may be a dataset.
              - Effect: Allow
                Action: ["s3:PutObject", "s3:DeleteObject"]
                Resource: [!Sub "${Bucket.Arn}/watermarks/*", !Sub "${Bucket.Arn}/datasets/*"]
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:DeleteItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-run
              - Effect: Allow
                Action: states:DescribeExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${AWS::StackName}-run:*

  ExtractFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Reads the source into segments
      CodeUri: ../target/lambda/weir-extract
      Role: !GetAtt ExtractRole.Arn
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue

  ExtractRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Ref StagePolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref "AWS::NoValue"]
      Policies:
        - PolicyName: extract
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${Bucket.Arn}/staged/*", !Sub "${Bucket.Arn}/kept/*.printed"]
              # A replay lists another run's rejected rows, and notes which of them it sends.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Bucket.Arn}/kept/*.positions

  TransformFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Runs the steps over one segment
      CodeUri: ../target/lambda/weir-transform
      Role: !GetAtt TransformRole.Arn
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue

  TransformRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Ref StagePolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref "AWS::NoValue"]
      Policies:
        - PolicyName: transform
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${Bucket.Arn}/staged/*", !Sub "${Bucket.Arn}/kept/*.printed"]

  LoadFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Writes transformed segments to the sinks
      CodeUri: ../target/lambda/weir-load
      Role: !GetAtt LoadRole.Arn
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue

  LoadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Ref StagePolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref "AWS::NoValue"]
      Policies:
        - PolicyName: load
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:PutObject
                Resource: [!Sub "${Bucket.Arn}/kept/*", !Sub "${Bucket.Arn}/staged/*.block"]
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub ${Bucket.Arn}/kept/*.tallies
              - Effect: Allow
                Action: ["s3:PutObject", "s3:DeleteObject"]
                Resource: !Sub ${Bucket.Arn}/datasets/*

  FinishFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Ends a run and gives its report
      CodeUri: ../target/lambda/weir-finish
      Role: !GetAtt FinishRole.Arn
      VpcConfig: !If
        - InVpc
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue

  FinishRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !Ref StagePolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref "AWS::NoValue"]
      Policies:
        - PolicyName: finish
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:DeleteItem"]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: ["s3:PutObject", "s3:DeleteObject"]
                Resource:
                  - !Sub ${Bucket.Arn}/kept/*
                  - !Sub ${Bucket.Arn}/watermarks/*
                  - !Sub ${Bucket.Arn}/datasets/*

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-run
      Role: !GetAtt StateMachineRole.Arn
      DefinitionUri: run.asl.json
      DefinitionSubstitutions:
        ScheduleArn: !GetAtt ScheduleFunction.Arn
        ExtractArn: !GetAtt ExtractFunction.Arn
        TransformArn: !GetAtt TransformFunction.Arn
        LoadArn: !GetAtt LoadFunction.Arn
        FinishArn: !GetAtt FinishFunction.Arn

  StateMachineRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: states.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource:
                  - !GetAtt ScheduleFunction.Arn
                  - !GetAtt ExtractFunction.Arn
                  - !GetAtt TransformFunction.Arn
                  - !GetAtt LoadFunction.Arn
                  - !GetAtt FinishFunction.Arn

Outputs:
  ScheduleFunction:
    Description: Invoke this function to start a run
    Value: !Ref ScheduleFunction
  StateMachine:
    Description: Its executions are named RUN-EPOCH
    Value: !Ref StateMachine
  SecretsPrefix:
    Description: Secrets are PREFIX/SPACE/secrets/NAME, connections PREFIX/SPACE/connections/NAME
    Value: !Sub weir/${AWS::StackName}
  LogGroup:
    Description: The logs of all the functions
    Value: !Ref LogGroup
  Table:
    Description: The state of every run
    Value: !Ref Table
  Bucket:
    Description: Rows on their way from a source to a sink, and rejected rows
    Value: !Ref Bucket
