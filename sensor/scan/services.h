/* Where the clouds take their tokens, as patterns of host_pattern.h. */
#pragma once

/* Not all of azure.com, where anyone can have a machine under cloudapp. */
#define AZURE_AI_HOSTS \
    "*.openai.azure.com *.cognitiveservices.azure.com *.ai.azure.com *.cognitive.microsoft.com"

#define BEDROCK_HOSTS                                          \
    "bedrock.@.amazonaws.com bedrock-runtime.@.amazonaws.com " \
    "bedrock-runtime-fips.@.amazonaws.com "                    \
    "bedrock.@.api.aws bedrock-runtime.@.api.aws bedrock-mantle.@.api.aws"

/* These take a presigned URL as a key, with a role's session token in it. */
#define PRESIGNED_KEY_HOSTS                                                    \
    BEDROCK_HOSTS " aws-external-anthropic.@.api.aws ?.?.@.eks.amazonaws.com " \
                  "?.?.@.eks.amazonaws.com.cn ?.?.eks-cluster.@.api.aws ?.@.api.aws"

#define AWS_STS_HOSTS                                                               \
    "sts.amazonaws.com sts.@.amazonaws.com sts-fips.@.amazonaws.com sts.@.api.aws " \
    "sts-fips.@.api.aws sts.@.amazonaws.com.cn"
#define ENTRA_HOSTS "login.microsoftonline.com login.microsoftonline.us login.chinacloudapi.cn"
#define GOOGLE_STS_HOSTS "sts.googleapis.com sts.mtls.googleapis.com sts.?.rep.googleapis.com"

/* These give a token of their own for a workload's JWT, whatever its audience. */
#define EXCHANGE_HOSTS \
    AWS_STS_HOSTS " " ENTRA_HOSTS " " GOOGLE_STS_HOSTS " auth.openai.com api.anthropic.com"
